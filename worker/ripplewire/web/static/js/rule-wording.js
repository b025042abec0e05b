// A rule in words. It may be a rule event, or an entry in the list of rules.

export const ruleSubject = (rule) => rule.for_source ?? rule.relation;

export function ruleSays({ relation, values, inverse, for_source, rank }) {
  if (for_source) return `is a source of rank ${rank}`;
  return [
    values && { one: "has one value", many: "has many values" }[values],
    inverse && (inverse === relation ? "is its own inverse" : `is the inverse of ${inverse}`),
  ]
    .filter(Boolean)
    .join(" and ");
}

export const ruleText = (rule) => `${ruleSubject(rule)} ${ruleSays(rule)}`;
