// An OpenID Connect issuer on loopback, which takes anyone at their word.
// Arguments: the folder of oidc-provider, and the client's id, secret and redirect URI.
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";

const [folder, client_id, client_secret, redirect] = process.argv.slice(2);
const { default: Provider } = await import(createRequire(import.meta.url).resolve(folder));

const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const url = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(url, {
  clients: [{ client_id, client_secret, redirect_uris: [redirect] }],
  claims: { openid: ["sub"], email: ["email", "email_verified"] },
  pkce: { required: () => true },
  // Its own pages load a font from another host.
  features: { devInteractions: { enabled: false } },
  findAccount: (_, email) => ({
    accountId: email,
    claims: () => ({ sub: email, email, email_verified: !email.startsWith("unverified") }),
  }),
});

async function interact(request, response) {
  await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end(`<!doctype html><title>Log in</title><form method="post"><input name="login" autofocus></form>`);
  }
  const accountId = new URLSearchParams(await text(request)).get("login");
  const grant = new provider.Grant({ accountId, clientId: client_id });
  grant.addOIDCScope("openid email");
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
server.on("request", (request, response) => {
  if (!request.url.startsWith("/interaction/")) return serve(request, response);
  interact(request, response).catch((error) => response.writeHead(400).end(String(error)));
});
console.error(`The issuer is at ${url} now.`);
