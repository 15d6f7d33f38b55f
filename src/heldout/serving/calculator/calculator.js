// A row maps each column to a number or a level, or to null if it is blank. Dates and times are in days.

const sum = values => values.reduce((total, value) => total + value, 0);
const product = values => values.reduce((total, value) => total * value, 1);
const dot = (weights, values) => sum(weights.map((weight, at) => weight * values[at]));
const softmax = outputs => {
  const shares = outputs.map(output => Math.exp(output - Math.max(...outputs)));
  return shares.map(share => share / sum(shares));
};
const bounded = risk => Math.min(Math.max(risk, 1e-15), 1 - 1e-15);
const [toValues, toOutput] = {
  Link: [outputs => outputs, value => value],
  Logit: [outputs => outputs.map(x => 1 / (1 + Math.exp(-x))), p => Math.log(bounded(p) / (1 - bounded(p)))],
  Softmax: [softmax, p => Math.log(Math.max(p, 1e-300))],
  LogHazard: [outputs => outputs.map(x => -Math.expm1(-Math.exp(x))), p => Math.log(-Math.log1p(-bounded(p)))],
}[model.link];

const OPERATIONS = {
  log: Math.log, log2: Math.log2, log10: Math.log10, exp: Math.exp, sqrt: Math.sqrt, abs: Math.abs,
  min: Math.min, max: Math.max, "^": Math.pow,
  "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => a / b,
  "<": (a, b) => +(a < b), "<=": (a, b) => +(a <= b), ">": (a, b) => +(a > b), ">=": (a, b) => +(a >= b),
  "==": (a, b) => +(a === b), "!=": (a, b) => +(a !== b),
};

function valueOf(expression, row) {
  if (!Array.isArray(expression)) return expression;
  const [operation, ...parts] = expression, cell = row.get(parts[0]);
  if (operation === "column") return cell;
  if (operation === "is") return cell === null ? null : +(cell === parts[1]);
  const operands = parts.map(part => valueOf(part, row));
  if (operands.includes(null)) return null;
  const value = OPERATIONS[operation](...operands);
  if (!Number.isFinite(value)) throw new RangeError(`The model takes ${operation} of ${operands.join(" and ")}, which is undefined.`);
  return value;
}

// One factor's inputs, centred and scaled. NaN is to be imputed.
function inputsOf(block, row) {
  const value = valueOf(block.value, row), isBlank = value === null, { centers, knots } = block;
  const waves = days => (isBlank ? [0, 0] : [Math.sin, Math.cos].map(wave => wave(2 * Math.PI * value / days)));
  const flag = (block.trend ?? block).flags_missing ? [+isBlank] : [];
  let inputs;
  if (block.type === "categorical") {
    inputs = centers.map((_, at) => +(at === (block.levels.includes(value) ? block.levels.indexOf(value) : block.levels.length)));
    if (dot(inputs, centers) === 0) inputs = centers; // An unseen level is the average level.
  } else if (block.type === "time-of-day") {
    inputs = [...waves(1), ...flag];
  } else {
    const x = value ?? centers[0], [before, last] = knots.slice(-2), span = last - knots[0];
    const cube = knot => Math.max(x - knot, 0) ** 3 / span ** 2;
    const spline = knots.slice(0, -2).map(knot =>
      cube(knot) - (cube(before) * (last - knot) - cube(last) * (before - knot)) / (last - before));
    inputs = [x, ...flag, ...(block.cycles ?? []).flatMap(cycle => waves(model.cycles[cycle])), ...spline];
  }
  return inputs.map((input, at) => (isBlank && block.is_imputed ? NaN : (input - centers[at]) / block.scales[at]));
}

// Solve the gaps' regressions on each other, by Gauss and Jordan's elimination.
function impute(inputs, { intercepts, slopes }) {
  const gaps = [...inputs.keys()].filter(at => Number.isNaN(inputs[at])), known = inputs.map(input => input || 0);
  const rows = gaps.map(i => [...gaps.map(j => (i === j) - slopes[i][j]), intercepts[i] + dot(slopes[i], known)]);
  for (const at of gaps.keys()) {
    rows.push(...rows.splice(at).sort((a, b) => Math.abs(b[at]) - Math.abs(a[at])));
    const pivot = rows[at].map(cell => cell / rows[at][at]);
    rows.forEach((cells, i) => (rows[i] = i === at ? pivot : cells.map((cell, j) => cell - cells[at] * pivot[j])));
  }
  gaps.forEach((gap, at) => (inputs[gap] = rows[at][gaps.length]));
}

function outputsOf(fit, row) {
  if (fit.terms) {
    const terms = fit.terms.map(term => product(term.map(factor => valueOf(factor, row))));
    return [fit.shift + fit.slope * (fit.intercept + sum(terms))];
  }
  const inputs = fit.blocks.flatMap(block => inputsOf(block, row));
  if (fit.imputer) impute(inputs, fit.imputer);
  const all = [1, ...inputs, ...fit.products.map(places => product(places.map(at => inputs[at])))];
  return fit.weights.map(weights => (weights ? dot(weights, all) : -Infinity));
}

function incidence(hazards, shares) {
  let risk = 0, eventFree = 1;
  shares.forEach((accrued, at) => {
    const step = accrued.map((share, cause) => hazards[cause] * (share - (shares[at - 1]?.[cause] ?? 0)));
    const leaving = eventFree * -Math.expm1(-sum(step));
    risk += leaving * step[0] / (sum(step) || 1);
    eventFree -= leaving;
  });
  return risk;
}

// For survival, the risk by the horizon comes first, and then the earlier ones.
function predict(node, row) {
  if (node.parts) {
    const weights = node.parts.map(([weight]) => weight), each = node.parts.map(([, part]) => predict(part, row));
    const shared = each[0].slice(0, Math.min(...each.map(values => values.length)));
    return shared.map((_, at) => dot(weights, each.map(values => values[at])) / sum(weights));
  }
  if (node.lines) {
    const before = predict(node.of, row).map(toOutput);
    const after = before.map((output, at) => dot(node.lines[at] ?? node.lines[0], [1, output]));
    return toValues(model.link === "LogHazard" ? before.map(output => output - before[0] + after[0]) : after);
  }
  const outputs = outputsOf(node, row);
  if (!node.shares.length) return toValues(outputs);
  const risks = node.shares.map(shares => incidence(outputs.map(x => Math.exp(Math.min(x, 50))), shares));
  const last = risks.pop();
  return [last, ...risks.map(risk => Math.min(risk, last))];
}

// The page. Users' words only ever become text nodes.

const DAY = 864e5, form = document.querySelector("form");
function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}
const shown = (field, value) =>
  field.type === "date" ? new Date(value * DAY).toISOString().slice(0, 10) : +value.toPrecision(10);

const controls = model.fields.map(field => {
  const label = add(form, "label", { textContent: field.label });
  if (field.levels.length || field.type === "categorical") {
    const select = add(label, "select");
    add(select, "option", { value: "", textContent: field.required ? "Choose" : "Not known" });
    for (const [value, textContent] of field.levels) add(select, "option", { value, textContent });
    if (field.type === "categorical") add(select, "option", { value: "\n", textContent: "Another value" });
    return select;
  }
  const type = { date: "date", "time-of-day": "time" }[field.type] ?? "number";
  const input = add(label, "input", { type, step: "any" });
  const range = field.range ? `The study had about ${field.range.map(end => shown(field, end)).join(" to ")}. ` : "";
  add(label, "small", { textContent: range + (field.required ? "" : "Leave it blank if it is not known.") });
  return input;
});

function answer() {
  const row = new Map(), lacking = [], cautions = [];
  model.fields.forEach((field, at) => {
    const control = controls[at], isText = field.type === "categorical", isNumber = field.type === "numeric";
    const value = control.value === "" ? null : isText ? control.value : isNumber ? +control.value : control.valueAsNumber / DAY;
    row.set(field.name, value);
    if (control.validity.badInput || (value === null && field.required)) lacking.push(field.label);
    else if (value === null) cautions.push(`${field.label} is not known, so the prediction is less certain.`);
    else if (value === "\n") cautions.push(`The model knows little or nothing of other values of ${field.label}.`);
    else if (field.range && (value < field.range[0] - 1e-9 || value > field.range[1] + 1e-9))
      cautions.push(`${field.label} is outside ${model.range}, so the prediction is untested.`);
  });
  if (lacking.length) throw new RangeError(`Enter ${lacking.join(", ")}.`);
  if ([...row.values()].every(value => value === null)) throw new RangeError("Enter the values that are known.");
  const values = predict(model.tree, row);
  if (!values.every(Number.isFinite)) throw new RangeError("These values are too extreme for the model.");
  return [values, cautions];
}

function update() {
  const box = document.querySelector("#answer");
  box.replaceChildren();
  try {
    const [values, cautions] = answer();
    const places = [...values.keys()];
    if (model.link === "LogHazard") places.push(places.shift()); // The horizon is the latest time.
    places.forEach(at => {
      const value = values[at];
      const percent = value < 0.001 ? "under 0.1%" : value > 0.999 ? "over 99.9%" : `${(100 * value).toFixed(1)}%`;
      const textContent = model.link === "Link" ? +value.toPrecision(4) : percent;
      add(add(box, "p", { textContent: model.answers[at] + ":" }), "output", { textContent }).dataset.value = value;
    });
    for (const textContent of cautions) add(box, "p", { textContent, className: "wary" });
  } catch (error) {
    add(box, "p", { textContent: error.message });
  }
}

form.addEventListener("input", update);
form.addEventListener("submit", event => event.preventDefault());
update();
