// How numbers and values are written. A null statistic is an infinite one: too many runs failed.

function formatNumber(value, digits = 4) {
  if (value === null) return "failed";
  const size = Math.abs(value);
  if (size >= 1000 && size < 1e7) {
    const maximumSignificantDigits = Math.max(digits, Math.floor(Math.log10(size)) + 1);
    return value.toLocaleString("en-US", { maximumSignificantDigits });
  }
  const rounded = Number(value.toPrecision(digits));
  return size > 0 && (size < 1e-3 || size >= 1e7) ? rounded.toExponential() : String(rounded);
}

/** At least `least` digits, and enough to show two of each difference among `values`. */
function digitsApart(values, least = 4) {
  const sorted = [...new Set(values.filter(Number.isFinite))].sort((a, b) => a - b);
  const needed = sorted.slice(1).map((value, below) => {
    const size = Math.max(Math.abs(value), Math.abs(sorted[below]));
    return 2 + Math.floor(Math.log10(size)) - Math.floor(Math.log10(value - sorted[below]));
  });
  return Math.min(Math.max(least, ...needed), 17);
}

function formatApart(values, least) {
  const digits = digitsApart(values, least);
  return values.map((value) => formatNumber(value, digits));
}

function isNumber(text) {
  return text !== "" && Number.isFinite(Number(text));
}

function shortValue(text) {
  if (isNumber(text) && text.length > 7) return formatNumber(Number(text));
  if (text.length > 32)
    return text.startsWith("/") ? `…${text.slice(-31)}` : `${text.slice(0, 31)}…`;
  return text || "–";
}

function count(number, noun) {
  return `${number.toLocaleString("en-US")} ${noun}${number === 1 ? "" : "s"}`;
}

function sentence(parts) {
  const text = parts.filter(Boolean).join("; ");
  return text && `${text[0].toUpperCase()}${text.slice(1)}.`;
}

function extent(values) {
  const widened = ([least, most], value) => [Math.min(least, value), Math.max(most, value)];
  return values.filter(Number.isFinite).reduce(widened, [Infinity, -Infinity]);
}

/** The numbers to mark between two: powers of ten on a logarithmic scale, or about six even ones. */
function roundValues(least, most, isLog) {
  const decades = Math.log10(most / least);
  const found = [];
  if (isLog && decades > 0.7) {
    const stride = Math.ceil(decades / 7);
    const first = Math.ceil(Math.floor(Math.log10(least)) / stride) * stride;
    for (let power = first; power <= Math.log10(most); power += stride) {
      found.push(...(decades < 2.2 ? [1, 2, 5] : [1]).map((digit) => Number(`${digit}e${power}`)));
    }
  } else if (most > least) {
    const unit = 10 ** Math.floor(Math.log10((most - least) / 6));
    const step = unit * [1, 2, 5, 10].find((digit) => digit * unit >= (most - least) / 6);
    for (let place = 0; place <= 6; place++) {
      found.push(Number(((Math.ceil(least / step) + place) * step).toPrecision(15)));
    }
  }
  return found.filter((value) => value >= least && value <= most);
}

/** The y at `x` of the line through `points`, which are [x, y] and ascend in x. */
function interpolate(points, x) {
  const next = points.findIndex(([at]) => at >= x);
  if (next <= 0) return points.at(next)?.[1];
  const [[left, low], [right, high]] = [points[next - 1], points[next]];
  return low + ((high - low) * (x - left)) / (right - left);
}
