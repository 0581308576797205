import pytest

from agent.retrieval.glossary import with_glossary

INSTRUCTIONS = (
    'Be brief. PTO = paid time off, LB = load balancer. The pager means "on-call duty".\n- wage slip = payslip'
)


@pytest.mark.parametrize(
    ("query", "added"),
    [
        ("how much pto do i get", "paid time off: "),
        ("pay for carrying the pager", "on-call duty: "),
        ("where are my wage slips", "payslip: "),
        ("PTO on a wage slip", "paid time off, payslip: "),
        ("a slip in my wage", ""),
        ("is the bulb in a laptop brief", ""),
    ],
)
def test_a_query_gains_the_meanings_of_the_terms_that_it_uses(query, added):
    assert with_glossary(query, INSTRUCTIONS) == added + query.lower()
