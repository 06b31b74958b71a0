// Formats numbers, lengths of time and clock times.
"use strict";

const NOT_COMPARABLE = "not comparable";

function formatNumber(value, digits = 4) {
  const whole = Math.abs(value) >= 10 ** digits;
  return value.toLocaleString("en", whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
}

function withInterval(interval) {
  if (!interval) return NOT_COMPARABLE;
  const [mean, low, high] = interval;
  if (mean === null) return "-";
  return low === null ? formatNumber(mean) : `${formatNumber(mean)} (${formatNumber(low)} to ${formatNumber(high)})`;
}

function timeUnit(spanS) {
  if (spanS > 4 * 3600) return { name: "h", seconds: 3600 };
  return spanS > 1800 ? { name: "min", seconds: 60 } : { name: "s", seconds: 1 };
}

// The clock of a run, from what report/carbon.py gives: its start, and a zone or an offset from UTC.
class Clock {
  constructor({ start, zone, offset, dated }) {
    const sign = offset < 0 ? "-" : "+";
    const format = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: zone, hourCycle: "h23", ...options });
    this.name = offset ? `UTC${sign}${new Date(Math.abs(offset) * 1000).toISOString().slice(11, 16)}` : zone;
    this.originS = start + offset;
    this.formats = { minutes: format({ timeStyle: "short" }), seconds: format({ timeStyle: "medium" }), date: dated && format({ dateStyle: "medium" }) };
  }

  time(atS, withSeconds) {
    return this.formats[withSeconds ? "seconds" : "minutes"].format(Math.round(this.originS + atS) * 1000);
  }

  date(atS) {
    return this.formats.date ? this.formats.date.format(Math.round(this.originS + atS) * 1000) : "";
  }

  full(atS) {
    return `${this.date(atS)} ${this.time(atS, true)} ${this.name}`.trim();
  }
}
