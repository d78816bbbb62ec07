// GitHub's own client, given only a base URL and a token.
import { createRequire } from "node:module";

const [modules, baseUrl, auth] = process.argv.slice(2);
const { Octokit } = await import(createRequire(`${modules}/`).resolve("@octokit/core"));
const octokit = new Octokit({ baseUrl, auth });
const repository = { owner: "example", repo: "site" };

const created = await octokit.request("POST /repos/{owner}/{repo}/issues", { ...repository, title: "Broken link" });
const listed = await octokit.request("GET /repos/{owner}/{repo}/issues", { ...repository, per_page: 2 });
const refused = await octokit.request("POST /repos/{owner}/{repo}/issues", repository).catch((error) => error);
console.log(
  JSON.stringify({
    created: [created.status, created.data.title],
    listed: [listed.status, Array.isArray(listed.data)],
    refused: [refused.name, refused.status],
  }),
);
