// The best point of each GPU and engine under the reader's limits.

const FIRST_RANKINGS = 12;

// Only points of one model, workload and traffic are ranked together. Nor is a whole server ranked against one GPU.
function rankingOf(point) {
  return point.isWholeServer ? `${data.panels[point.id]}, whole server` : data.panels[point.id];
}

function hardwareOf(point) {
  return `${point.gpu} ${point.engine}`;
}

function limitsInWords() {
  const limits = [];
  if (view.speed) limits.push(`at least ${view.speed} tokens/s per user`);
  if (view.ttft) limits.push(`a median TTFT of at most ${view.ttft} ms`);
  return limits.join(" and ");
}

function drawBest(parent, points) {
  const rankings = groups(points.filter(throughput), rankingOf);
  if (!rankings.length) return;
  // Those with the most to choose from come first.
  const choiceOf = ([, own]) => new Set(own.map(hardwareOf)).size;
  rankings.sort((one, other) => choiceOf(other) - choiceOf(one));

  const limits = limitsInWords();
  const about = limits
    ? `The highest throughput with ${limits}.`
    : "The highest throughput, however slow for each user. Set a limit to compare at the speed that you need.";
  const element = asDetail(section(parent, "Best of each GPU and engine", about), "best");
  const list = add(element, "div");
  drawInParts(element, rankings, FIRST_RANKINGS, ([title, own]) => drawRanking(add(list, "div", "", "ranking"), title, own));
}

function drawRanking(element, title, points) {
  const winners = [];
  const withoutPoint = [];
  for (const [hardware, own] of groups(points, hardwareOf)) {
    const [best] = own.filter(meetsLimits).sort((one, other) => throughput(other) - throughput(one));
    if (best) winners.push([hardware, best]);
    else withoutPoint.push(hardware);
  }
  winners.sort(([, one], [, other]) => throughput(other) - throughput(one));

  add(element, "h3", title);
  if (winners.length) {
    const [[, first]] = winners;
    const unit = first.isWholeServer ? "" : " per GPU";
    const headings = ["GPU and engine", `>Tokens/s${unit}`, ">Of the best", ">Tokens/s per user", ">TTFT ms", "Precision", "Point"];
    table(element, headings, winners.map(([hardware, point]) => rankedCells(hardware, point, first)));
  }
  if (withoutPoint.length) add(element, "p", `No point meets the limits on ${withoutPoint.join(", ")}.`, "about");
  return element;
}

function rankedCells(hardware, point, first) {
  const link = (cell) => {
    const anchor = add(cell, "a", `${point.layout}, concurrency ${point.conc}`);
    anchor.dataset.opens = pointKey(point);
    anchor.href = `#${fragmentOf({ ...view, open: pointKey(point) })}`;
  };
  return [
    hardware,
    figure(throughput(point)),
    `${figure((100 * throughput(point)) / throughput(first), 0)}%`,
    figure(speed(point)),
    figure(milliseconds(point.drawn.ttft)),
    point.precision,
    link,
  ];
}
