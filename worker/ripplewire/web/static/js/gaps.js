// The fact that would fill a gap in an answer, or bear out a hop from the model's memory.

const same = (one, other) => one?.toLowerCase() === other?.toLowerCase();
const isVariable = (term) => /^\?(?!\?)/.test(term);

/** A fact for each way round that the query can have asked for the missing hop. That is nearly always one. */
export function factsLacking(answer) {
  const { subject: name, relation } = answer.missing;
  const patterns = answer.query?.match ?? [];
  const id = answer.hops.map((hop) => idIn(hop, name)).findLast(Boolean);
  const asking = patterns.filter((pattern) => same(pattern.relation, relation));
  const naming = asking.filter((pattern) => same(pattern.subject, name) || same(pattern.object, name));
  const facts = new Map();
  for (const pattern of naming.length ? naming : asking) {
    const earlier = patterns.slice(0, patterns.indexOf(pattern)).flatMap((one) => [one.subject, one.object]);
    const side = [pattern.subject, pattern.object].findIndex((term) =>
      naming.length ? same(term, name) : isVariable(term) && earlier.includes(term),
    );
    const known = ["subject", "object"][side];
    if (!known) continue;
    facts.set(known, {
      [known]: name,
      [`${known}_id`]: pattern[`${known}_id`] ?? id,
      relation,
      ...dating(answer, pattern),
    });
  }
  return [...facts.values()];
}

export function factRecalled(answer, { subject, subject_id, relation, object, object_id }) {
  const pattern = answer.query?.match?.find((one) => same(one.relation, relation));
  return { subject, subject_id, relation, object, object_id, ...dating(answer, pattern) };
}

/** A fact that starts now would not answer a question about another time. */
function dating(answer, { time } = {}) {
  const period = time?.during ?? time?.began;
  const valid_from = time ? (time.at ?? period?.since) : (answer.at ?? answer.known_at);
  return { valid_from, isDated: Boolean(time || valid_from) };
}

function idIn(hop, name) {
  if (same(hop.object, name)) return hop.object_id;
  return same(hop.subject, name) ? hop.subject_id : null;
}
