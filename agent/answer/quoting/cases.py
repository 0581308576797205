"""Which sections of a document belong together."""

from collections.abc import Sequence

from agent.answer.quoting.outline import PATH, Role, Section


def case_of(section: Section, sections: Sequence[Section]) -> list[Section]:
    """The sections about the same problem as this one, on a page that may describe many."""
    case: list[Section] = []
    for each in sections:
        if case and _begins_another(case, each):
            if section in case:
                break
            case = []
        case.append(each)
    return case


def continues(section: Section, following: Section) -> bool:
    """Whether a reader of the one would go on to the other."""
    if following.role in (Role.PROBLEM, Role.ASIDE) or following.heading.endswith("?"):
        return False
    same_topic = _topic(following) == _topic(section)
    if following.inline and same_topic:
        return section.role is not Role.FIX or following.role is not Role.CAUSE
    return (section.role is following.role is Role.FIX and same_topic) or _is_under(following, section.path)


def _begins_another(case: Sequence[Section], section: Section) -> bool:
    solved = any(each.role is Role.FIX for each in case)
    if section.role is Role.PROBLEM and solved and case[-1].role is Role.FIX:
        return not section.heading.isupper() or any(each.heading == section.heading for each in case)
    if section.role in (Role.CAUSE, Role.FIX) and not solved and not section.inline:
        return False
    if section.role is Role.BODY and section.heading.endswith("?"):
        return True
    topic = _topic(case[-1])
    return _topic(section) != topic and not _is_under(section, topic) and not _is_under(case[-1], _topic(section))


def _topic(section: Section) -> str:
    """The path of the heading that a "Cause" or "Solution" stands under."""
    if section.inline and (section.heading.isupper() or section.path.isupper()):
        return ""  # plain text, whose headings are all of one level
    names_a_role = section.role is not Role.BODY and section.heading and section.path.endswith(section.heading)
    return section.path.rpartition(PATH)[0] if names_a_role else section.path


def _is_under(section: Section, path: str) -> bool:
    return bool(path) and section.path.startswith(path + PATH)
