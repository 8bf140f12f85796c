"""Every line of the answer has a detail in the report to lead to."""

from made_up import measurement, run
from sweepgate.config.settings import Margins
from sweepgate.render.answer import answer_of
from sweepgate.render.report.details import context_details, curve_details
from sweepgate.verdict.judge import judge


def judged(throughput):
    head = [run(measurement(throughput=throughput))]
    judgement = judge(head, Margins(), base=[run(measurement(throughput=100), on=99)])
    return answer_of(head, judgement), head, judgement.comparison


def test_a_caveat_that_has_no_table_still_has_its_section():
    answer, head, comparison = judged(99.9)
    sentences = {section["key"]: section["sentences"] for section in context_details(answer, head, comparison)}
    assert answer.caveats
    assert sentences["caveats"] == list(answer.caveats)


def test_the_tables_of_a_curve_do_not_repeat_its_id():
    answer, _, comparison = judged(80)
    [curve] = curve_details(answer, comparison, {})
    assert [table["rows"][0][0] for table in curve["tables"]] == ["Whole curve", "Concurrency 1"]
