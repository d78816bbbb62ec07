// oidc-provider on loopback. Its sign-in page is ours, because the bundled one loads a font from the internet.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import Provider from "oidc-provider";
import { listen, serve } from "./service.js";

const KEY = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const FORM = `<form><label>Name at the provider<input name="name"></label><button>Continue</button></form>`;

async function interact(provider, request, response) {
  const accountId = new URL(request.url, provider.issuer).searchParams.get("name");
  if (!accountId) return response.setHeader("content-type", "text/html").end(FORM);
  const grant = new provider.Grant({ accountId, clientId: "mockyard" });
  grant.addOIDCScope("openid email");
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

export async function serveWithProvider(t) {
  const [{ server, origin: issuer }, secret] = [await listen(t), randomUUID()];
  const service = await serve(t, {
    MOCKYARD_OIDC_ISSUER: issuer,
    MOCKYARD_OIDC_CLIENT_ID: "mockyard",
    MOCKYARD_OIDC_CLIENT_SECRET: secret,
  });
  const provider = new Provider(issuer, {
    clients: [{ client_id: "mockyard", client_secret: secret, redirect_uris: [`${service.origin}/oidc/callback`] }],
    claims: { email: ["email", "email_verified"] },
    cookies: { keys: [randomUUID()] },
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true }),
    }),
    jwks: { keys: [KEY] },
    pkce: { required: () => true },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
  });
  const protocol = provider.callback();
  server.on("request", (request, response) =>
    request.url.startsWith("/interaction/") ? interact(provider, request, response) : protocol(request, response),
  );
  return { ...service, provider };
}
