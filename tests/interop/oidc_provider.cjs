// oidc-provider on loopback, issuing JWTs for one resource. See oidc.py.
// There is no login page: alice is at the browser, and agrees to whatever is asked.
// GET /consents gives the scopes of each consent since the last such request.

const { generateKeyPairSync, randomUUID } = require("node:crypto");
const { Provider, errors } = require("oidc-provider");

const [issuer, resource] = process.argv.slice(2);
const key = (...kind) => generateKeyPairSync(...kind).privateKey.export({ format: "jwk" });
const scopes = ["notes:read", "notes:write", "prompts"];
const consents = [];

const provider = new Provider(issuer, {
  jwks: { keys: [key("rsa", { modulusLength: 2048 }), key("ec", { namedCurve: "P-384" })] },
  cookies: { keys: [randomUUID()] },
  scopes: ["openid", "offline_access", ...scopes],
  clients: [
    {
      client_id: "alice",
      client_secret: "for-tests",
      grant_types: ["client_credentials"],
      response_types: [],
    },
  ],
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  features: {
    clientCredentials: { enabled: true },
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo(_, wanted, client) {
        if (wanted !== resource) throw new errors.InvalidTarget();
        const alg = client.clientId === "alice" ? "PS256" : "ES384";
        return { scope: scopes.join(" "), accessTokenFormat: "jwt", jwt: { sign: { alg } } };
      },
    },
  },
});

async function agree({ req, res }) {
  const { params } = await provider.interactionDetails(req, res);
  const grant = new provider.Grant({ accountId: "alice", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(resource, params.scope);
  consents.push(params.scope.split(" ").filter((scope) => scopes.includes(scope)));
  const result = { login: { accountId: "alice" }, consent: { grantId: await grant.save() } };
  return provider.interactionResult(req, res, result);
}

provider.use(async (context, next) => {
  if (context.path === "/consents") context.body = consents.splice(0);
  else if (context.path.startsWith("/interaction/")) context.redirect(await agree(context));
  else await next();
});
provider.listen(new URL(issuer).port, "127.0.0.1");
process.on("SIGTERM", () => process.exit(0));
