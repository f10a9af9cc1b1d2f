/** Returns what each person pays of a bill, in cents. */
export function split(cents, people) {
  if (!Number.isInteger(people) || people < 1) {
    throw new RangeError("a bill needs at least one person");
  }
  const share = Math.round(cents / people);
  return Array.from({ length: people }, () => share);
}
