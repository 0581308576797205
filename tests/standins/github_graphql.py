"""The part of GitHub's GraphQL API that has discussions. Queries are validated and executed."""

import functools

from graphql import GraphQLError, build_schema, execute_sync, parse, validate

from tests.standins.service import Refusal, cursor_at, stamp

FORBIDDEN = "Resource not accessible by personal access token"
SCHEMA = build_schema("""
    scalar DateTime
    scalar URI
    enum OrderDirection { ASC DESC }
    enum DiscussionOrderField { CREATED_AT UPDATED_AT }
    enum RepositoryVisibility { INTERNAL PRIVATE PUBLIC }
    enum CommentAuthorAssociation {
        COLLABORATOR CONTRIBUTOR FIRST_TIMER FIRST_TIME_CONTRIBUTOR MANNEQUIN MEMBER NONE OWNER
    }
    input DiscussionOrder { field: DiscussionOrderField!, direction: OrderDirection! }
    interface Actor { login: String! }
    type User implements Actor { login: String! }
    type Bot implements Actor { login: String! }
    type PageInfo { hasNextPage: Boolean!, endCursor: String }
    type Query { repository(owner: String!, name: String!): Repository }
    type Repository {
        nameWithOwner: String!, isPrivate: Boolean!, visibility: RepositoryVisibility!, hasDiscussionsEnabled: Boolean!
        discussion(number: Int!): Discussion
        discussions(
            first: Int, after: String, answered: Boolean = null
            orderBy: DiscussionOrder = {field: UPDATED_AT, direction: DESC}
        ): DiscussionConnection!
    }
    type DiscussionConnection { nodes: [Discussion], pageInfo: PageInfo!, totalCount: Int! }
    type DiscussionCommentConnection { nodes: [DiscussionComment], pageInfo: PageInfo!, totalCount: Int! }
    type Discussion {
        id: ID!, number: Int!, title: String!, body: String!, url: URI!, author: Actor
        createdAt: DateTime!, updatedAt: DateTime!, lastEditedAt: DateTime
        isAnswered: Boolean, answerChosenAt: DateTime, answer: DiscussionComment
        comments(first: Int, after: String): DiscussionCommentConnection!
    }
    type DiscussionComment {
        id: ID!, body: String!, url: URI!, author: Actor, authorAssociation: CommentAuthorAssociation!
        createdAt: DateTime!, updatedAt: DateTime!, lastEditedAt: DateTime
        isAnswer: Boolean!, isMinimized: Boolean!, minimizedReason: String
    }
""")


def answer(github, body):
    """Always for status 200: what went wrong is in `errors`, beside whatever data there is."""
    document, errors = _prepared(str(body.get("query", "")))
    if errors:
        return {"errors": [error.formatted for error in errors]}
    sent = {}  # a question and its answer in one reply count as one body
    root = {"repository": functools.partial(_repository, github)}
    result = execute_sync(SCHEMA, document, root, sent, body.get("variables"), body.get("operationName"))
    github.bodies += sent
    reply = result.formatted
    for error in reply.get("errors", []):
        error.update(error.pop("extensions", {}))
    return reply


@functools.lru_cache(maxsize=64)
def _prepared(query):
    try:
        document = parse(query)
    except GraphQLError as error:
        return None, [error]
    return document, validate(SCHEMA, document)


def _error(type, message):
    return GraphQLError(message, extensions={"type": type})


def _repository(github, info, owner, name):
    if not github.is_named(owner, name):
        raise _error("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")

    def present(posts):
        if github.lacks_scope:
            raise _error("FORBIDDEN", FORBIDDEN)
        return [post for post in posts if post.kind == "discussion" and not post.deleted and github.has_discussions]

    def discussion(info, number):
        if not (found := present([github.pages[str(number)]] if str(number) in github.pages else [])):
            raise _error("NOT_FOUND", f"Could not resolve to a Discussion with the number of {number}.")
        return _discussion(github, found[0])

    def discussions(info, answered, orderBy, **paging):
        posts = [post for post in present(github.pages.values()) if answered in (None, post.answered)]
        date = "created" if orderBy["field"] == "CREATED_AT" else "updated"
        posts.sort(key=lambda post: getattr(post, date), reverse=orderBy["direction"] == "DESC")
        return _connection(github, posts, functools.partial(_discussion, github), info, **paging)

    return {
        **{"nameWithOwner": f"{owner}/{name}", "hasDiscussionsEnabled": github.has_discussions},
        **{"isPrivate": github.private, "visibility": "PRIVATE" if github.private else "PUBLIC"},
        **{"discussion": discussion, "discussions": discussions},
    }


def _connection(github, posts, show, info, first=None, after=None):
    if first is None:
        asked = {part.name.value for part in info.field_nodes[0].selection_set.selections}
        if asked == {"totalCount"}:
            return {"totalCount": len(posts)}
        raise _error("MISSING_PAGINATION_BOUNDARIES", "You must provide a `first` or `last` value to paginate.")
    if not 1 <= first <= 100:
        raise _error("EXCESSIVE_PAGINATION", f"Requesting {first} records exceeds the `first` limit of 100 records.")
    try:
        found, cursor = github.paged(posts, after, first)
    except Refusal:
        raise _error("INVALID_CURSOR_ARGUMENTS", f"`{after}` does not appear to be a valid cursor.") from None
    end = cursor or (cursor_at(len(posts) - 1, found[-1]) if found else None)  # the last page has one too
    page = {"hasNextPage": bool(cursor), "endCursor": end}
    return {"nodes": [show(post) for post in found], "totalCount": len(posts), "pageInfo": page}


def _body(post, text):
    def send(info):
        info.context[post.id] = True
        return text or ""

    return send


def _discussion(github, post):
    if post.broken:
        return _error("INTERNAL", "Something went wrong while executing your query.")
    return {
        **{"id": f"D_{post.id}", "number": int(post.id), "title": post.title, "url": github.link(post)},
        **{"body": _body(post, post.question), "author": _actor("asker")},
        **{"createdAt": stamp(post.created), "updatedAt": stamp(post.updated)},
        **{"isAnswered": post.answered, "answerChosenAt": stamp(post.created) if post.answered else None},
        "answer": _comment(post) if post.answered and post.text is not None else None,
        "comments": functools.partial(_connection, github, github.comments(post), _comment),
    }


def _comment(post):
    return {
        **{"id": f"DC_{post.id}", "body": _body(post, post.raw or post.text), "url": post.url},
        **{"author": _actor(post.login), "authorAssociation": post.association},
        **{"createdAt": stamp(post.created), "updatedAt": stamp(post.edited)},
        "lastEditedAt": stamp(post.edited) if post.version > 1 else None,
        "isAnswer": post.kind == "discussion" and post.answered,
        **{"isMinimized": post.restricted, "minimizedReason": "outdated" if post.restricted else None},
    }


def _actor(login):
    """Unlike REST, a bot's login has no suffix here."""
    return login and {"__typename": "Bot" if login.endswith("[bot]") else "User", "login": login.removesuffix("[bot]")}
