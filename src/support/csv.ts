import { oneLine } from './text.js';

/** A spreadsheet runs a cell that begins with one of these, also in its full-width form, even if it is quoted. */
const FORMULA = /^[=+\-@\uff1d\uff0b\uff0d\uff20]/;

/** Tabs and line breaks become spaces and are trimmed, so none can hide a formula or start a row. */
function cell(value: string): string {
  const line = oneLine(value);
  const text = FORMULA.test(line) ? `'${line}` : line;
  // In many locales a spreadsheet splits at semicolons.
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const csvLine = (values: readonly string[]): string => values.map(cell).join(',');
