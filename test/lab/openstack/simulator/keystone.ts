import { randomBytes } from 'node:crypto';
import { STATUS_CODES } from 'node:http';
import type { Account, CatalogEntry, Site, Tenant } from '../site.js';
import { HTML_NOT_FOUND, Refusal, type Caller, type Reply, type Request } from './http.js';
import type { SimulatorOptions } from './options.js';

interface Named {
  id?: string;
  name?: string;
  domain?: { id?: string; name?: string };
}

interface Auth {
  identity?: {
    password?: { user?: Named & { password?: string } };
    application_credential?: Named & { secret?: string; user?: Named };
  };
  scope?: { project?: Named; domain?: Named; 'OS-TRUST:trust'?: { id?: string } } | 'unscoped';
}

type User = Account & Pick<Tenant, 'userId' | 'projectId'>;

interface Credential {
  id: string;
  name: string;
  secret: string;
  tenant: Tenant;
  expiresAt?: number;
}

/** Unlike a token's, this time names no zone. */
const shown = ({ id, name, expiresAt }: Credential) => ({
  id,
  name,
  expires_at: expiresAt ? timestamp(expiresAt).replace('Z', '') : null,
});

interface IssuedToken {
  caller: Caller;
  expiresAt: number;
  isRevoked: boolean;
  /** For each service, when it last asked Keystone about this token. */
  validatedAt: Map<string, number>;
}

/** How long a service trusts a token that it has validated, revoked or not. */
const VALIDATION_CACHE_MS = 300_000;
const DOMAIN = { id: 'default', name: 'Default' };
const CREDENTIAL_NAME = 'lab';

export const hexId = (): string => randomBytes(16).toString('hex');

const refusal = (status: number, message: string, headers?: Reply['headers']) =>
  new Refusal({ status, headers, json: { error: { code: status, title: STATUS_CODES[status], message } } });
const unauthorized = (headers?: Reply['headers']) =>
  refusal(401, 'The request you have made requires authentication.', headers);
const timestamp = (time: number) => new Date(time).toISOString().replace(/\.\d+Z$/, '.000000Z');

export class Keystone {
  private readonly tokens = new Map<string, IssuedToken>();
  private readonly tenants: Tenant[];
  private readonly users: User[];
  private readonly credentials: Credential[];

  constructor(
    private readonly site: Site,
    private readonly options: SimulatorOptions,
    private readonly catalog: () => CatalogEntry[],
  ) {
    const { demo, other, admin } = site.accounts;
    this.tenants = [demo, other];
    this.credentials = this.tenants.map((tenant) => ({
      id: tenant.applicationCredential.id,
      // A test can rotate it.
      get secret() {
        return tenant.applicationCredential.secret;
      },
      name: CREDENTIAL_NAME,
      tenant,
    }));
    this.users = [demo, other, { ...admin, userId: hexId(), projectId: hexId() }];
  }

  handle(request: Request): Reply {
    const version = { id: 'v3.14', status: 'stable', links: [{ rel: 'self', href: `${request.base}/v3/` }] };
    switch (`${request.method} ${request.path.replace(/\/$/, '')}`) {
      case 'GET ':
        return { status: 300, json: { versions: { values: [version] } } };
      case 'GET /v3':
        return { status: 200, json: { version } };
      case 'POST /v3/auth/tokens':
        return this.logIn(request.body.auth ?? {});
      case 'DELETE /v3/auth/tokens':
        return this.revoke(request);
      default:
        return this.handleCredentials(request);
    }
  }

  private handleCredentials(request: Request): Reply {
    const [, userId, id] =
      /^\/v3\/users\/(\w+)\/application_credentials(?:\/(\w+))?$/.exec(request.path) ?? [];
    if (!userId) return HTML_NOT_FOUND;
    const { projectId } = this.authenticate(request, 'identity');
    const tenant = this.tenants.find((each) => each.userId === userId && each.projectId === projectId);
    if (!tenant) throw refusal(403, 'You are not authorized to perform the requested action.');

    if (request.method === 'POST') {
      const { name, expires_at } = request.body.application_credential;
      const made = {
        id: hexId(),
        name,
        secret: hexId(),
        tenant,
        expiresAt: expires_at && Date.parse(expires_at),
      };
      this.credentials.push(made);
      return { status: 201, json: { application_credential: { ...shown(made), secret: made.secret } } };
    }
    const found = this.credentials.find((each) => each.id === id && each.tenant === tenant);
    if (!found) throw refusal(404, `Could not find Application Credential: ${id}.`);
    return { status: 200, json: { application_credential: shown(found) } };
  }

  /** What a service's token middleware does with a request. */
  authenticate(request: Request, service: string): Caller {
    const token = this.tokens.get(String(request.headers['x-auth-token']));
    const now = Date.now();
    const isCached = now - (token?.validatedAt.get(service) ?? 0) < VALIDATION_CACHE_MS;
    if (!token || now >= token.expiresAt || (token.isRevoked && !isCached)) {
      throw unauthorized({ 'www-authenticate': `Keystone uri="${this.site.authUrl}"` });
    }
    if (!isCached) token.validatedAt.set(service, now);
    return token.caller;
  }

  expireTokens(): void {
    this.tokens.clear();
  }

  revokeTokens(): void {
    for (const token of this.tokens.values()) token.isRevoked = true;
  }

  private revoke(request: Request): Reply {
    this.authenticate(request, 'identity');
    const token = this.tokens.get(String(request.headers['x-subject-token']));
    if (!token) throw refusal(404, 'Could not recognize Fernet token');
    token.isRevoked = true;
    return { status: 204 };
  }

  private logIn({ identity, scope }: Auth): Reply {
    if (identity?.application_credential) {
      const { id, name, tenant } = this.checkCredential(identity.application_credential);
      if (scope) throw refusal(401, 'Application credentials cannot request a scope.');
      const credential = { id, name, restricted: true };
      return this.issue('application_credential', tenant, true, { application_credential: credential });
    }
    if (!identity?.password?.user) throw refusal(400, 'Invalid input for field identity.');

    const user = this.users.find((each) => refersTo(identity.password?.user, each.userId, each.name));
    if (!user || user.password !== identity.password.user.password) throw unauthorized();
    if (!scope || scope === 'unscoped') return this.issue('password', user, false);

    const trustId = scope['OS-TRUST:trust']?.id;
    if (trustId) {
      const trustor = this.tenants.find(({ trust }) => trust.id === trustId);
      if (!trustor) throw unauthorized();
      if (trustor.trust.trusteeId !== user.userId) throw refusal(403, 'User is not a trustee.');
      return this.issue('password', trustor, true, {
        'OS-TRUST:trust': { id: trustId, impersonation: true },
      });
    }
    // Each user has roles in their own project only, and none on the domain.
    if (!refersTo(scope.project, user.projectId, user.name)) throw unauthorized();
    return this.issue('password', user, true);
  }

  private checkCredential({ id, name, user, secret }: Named & { secret?: string; user?: Named }): Credential {
    const found = this.credentials.find((each) =>
      id ? each.id === id : name === each.name && refersTo(user, each.tenant.userId, each.tenant.name),
    );
    if (!found) throw refusal(404, `Could not find Application Credential: ${id ?? name}.`);
    if (found.secret !== secret || Date.now() >= (found.expiresAt ?? Infinity)) throw unauthorized();
    return found;
  }

  private issue(method: string, user: User, isScoped: boolean, extra: object = {}): Reply {
    const id = `gAAAAA${hexId()}`;
    const issuedAt = Date.now();
    const expiresAt = issuedAt + this.options.tokenLifetimeMs;
    const isAdmin = isScoped && user.name === 'admin';
    const caller = { projectId: isScoped ? user.projectId : undefined, isAdmin };
    this.tokens.set(id, { caller, expiresAt, isRevoked: false, validatedAt: new Map() });

    const roles = ['reader', 'member', isAdmin ? 'admin' : 'load-balancer_member'];
    const scope = {
      project: { domain: DOMAIN, id: user.projectId, name: user.name },
      is_domain: false,
      roles: roles.map((name) => ({ id: name, name })),
      catalog: this.catalog(),
    };
    const token = {
      methods: [method],
      user: { domain: DOMAIN, id: user.userId, name: user.name, password_expires_at: null },
      audit_ids: [hexId()],
      issued_at: timestamp(issuedAt + this.options.clockOffsetMs),
      expires_at: timestamp(expiresAt + this.options.clockOffsetMs),
      ...(isScoped && scope),
      ...extra,
    };
    return { status: 201, headers: { 'x-subject-token': id }, json: { token } };
  }
}

/** An ID stands alone; a name needs its domain. */
function refersTo(reference: Named | undefined, id: string, name: string): boolean {
  if (!reference) return false;
  if (reference.id) return reference.id === id;
  if (!reference.domain)
    throw refusal(400, 'Expecting to find domain. The server could not comply with the request.');
  const domain = reference.domain.id ?? reference.domain.name?.toLowerCase();
  return reference.name === name && domain === DOMAIN.id;
}
