// Points and accuracy gates that failed. No filter hides them.

const FIRST_FAILURES = 3;

function failureKey(failure) {
  return `failure:${failure.id}`;
}

function isOpenedFailure(failure) {
  return view.open === failureKey(failure);
}

// `data.failures` has a list for each way of failing.
function drawFailures(parent) {
  if (!data.failures.length) return;
  const element = asDetail(section(parent, "Failures", "A failed point has no figures in this report."), "failures");
  const list = add(element, "div");
  const usualCount = view.open === "failures" ? ITEMS_PER_CLICK : FIRST_FAILURES;
  const firstCount = countToReach(data.failures, usualCount, (alike) => alike.some(isOpenedFailure));
  drawInParts(element, data.failures, firstCount, (alike) => drawAlikeFailures(list, alike));
}

function drawAlikeFailures(parent, [first, ...others]) {
  const card = asDetail(add(parent, "article", "", "card"), failureKey(first));
  add(card, "h3", first.id, "failed");
  drawFailure(card, first);
  if (!others.length) return card;

  add(card, "p", `${figure(others.length, 0)} more failed in the same way:`, "about");
  const list = add(card, "div");
  drawInParts(card, others, countToReach(others, FIRST_FAILURES, isOpenedFailure), (failure) => {
    const summary = disclosure(list, failureKey(failure), (body) => drawFailure(body, failure));
    summary.textContent = failure.id;
    return summary;
  });
  return card;
}

function drawFailure(parent, { id, cause, quote, log, command }) {
  const facts = add(parent, "dl");
  const fact = (title) => {
    add(facts, "dt", title);
    return add(facts, "dd");
  };
  fact("Cause").textContent = cause;
  if (quote) add(fact("Log line"), "pre", quote);
  if (log) add(fact("Log"), "pre", log);
  if (command) copyable(fact("Reproduce"), command, `the command that reproduces ${id}`);
}
