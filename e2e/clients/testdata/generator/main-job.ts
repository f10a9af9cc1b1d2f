import { client } from "./client/client.gen.js";
import { acceptQuest, addProject, approveQuest, createQuest, getDiff, getQuest, getTerms } from "./client/index.js";

export async function mainJob(baseUrl: string, token: string, repository: string, goal: string) {
  client.setConfig({ baseUrl, auth: token });
  const throwOnError = true;

  const project = await addProject({ body: { path: repository }, throwOnError });
  const created = await createQuest({
    body: { project: project.data.slug, title: "Add notes", goal, acceptance_criteria: ["They exist"], checks: ["test -s NOTES.md"], requires_write: true },
    throwOnError,
  });
  const path = { id: created.data.id };
  const stale = await approveQuest({ path, body: { digest: "stale" } });
  const card = await getTerms({ path, throwOnError });
  let quest = (await approveQuest({ path, body: { digest: card.data.digest }, throwOnError })).data;
  while (["approved", "queued", "running"].includes(quest.status)) {
    await new Promise((wake) => setTimeout(wake, 100));
    quest = (await getQuest({ path, throwOnError })).data;
  }
  const diff = await getDiff({ path: { ...path, n: 1 }, throwOnError });
  const accepted = await acceptQuest({ path, body: { attempt: 1 }, throwOnError });
  return { refusal: stale.error?.code, diff: diff.data, commit: accepted.data.decision?.delivery?.commit };
}
