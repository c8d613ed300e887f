/** Every call that Mooring makes to EC2 and ELB. The published IAM policy allows these and no others. */
import * as ec2 from '@aws-sdk/client-ec2';
import * as elb from '@aws-sdk/client-elastic-load-balancing';
import * as elbv2 from '@aws-sdk/client-elastic-load-balancing-v2';
import { z } from 'zod';
import {
  CLASSIC,
  classicName,
  INTERFACE,
  LOAD_BALANCER,
  RULE,
  SECURITY_GROUP,
  TARGET_GROUP,
  type AwsResource,
  type Kind,
  type Labels,
} from './kinds.js';
import { read, unlessNotFound, type Page } from './reads.js';
import {
  ClassicRow,
  InterfaceRow,
  LoadBalancerRow,
  RuleRow,
  SecurityGroupRow,
  TargetGroupRow,
  type Row,
} from './rows.js';
import { TagsSchema } from './tags.js';
import type { Call } from './wire.js';

/** The clients of one login. */
export interface Login {
  /** The account's ID. */
  project: string;
  region: string;
  vpcId: string;
  ec2: ec2.EC2Client;
  elb: elb.ElasticLoadBalancingClient;
  elbv2: elbv2.ElasticLoadBalancingV2Client;
}

/** What to describe: one resource, or a page. Rules have no VPC, so a page of them is of some groups. */
export type Query = { id: string } | { token: string | undefined; groups: string[] };

export interface Collection {
  service: string;
  page: z.ZodType<Page<Row>>;
  notFound: string;
  describe(login: Login, query: Query, call: Call): Promise<unknown>;
  /** For a kind whose rows have no tags. */
  describeTags?(login: Login, ids: string[], call: Call): Promise<unknown>;
  delete?(login: Login, resource: AwsResource, call: Call): Promise<unknown>;
}

function pageOf(key: string, row: z.ZodType<Row>): z.ZodType<Page<Row>> {
  const Next = z.object({ NextMarker: z.string().optional(), NextToken: z.string().optional() });
  const Rows = z.object({ [key]: z.array(row) }).transform((reply) => ({ rows: reply[key] ?? [] }));
  return z
    .intersection(Rows, Next)
    .transform(({ rows, NextMarker, NextToken }) => ({ rows, next: NextMarker ?? NextToken }));
}

const elbPage = (token: string | undefined): { PageSize: number; Marker?: string } => ({
  PageSize: 400,
  Marker: token,
});

const ec2Page = (
  token: string | undefined,
  Name: string,
  Values: string[],
): { MaxResults: number; NextToken?: string; Filters: ec2.Filter[] } => ({
  MaxResults: 1000,
  NextToken: token,
  Filters: [{ Name, Values }],
});

const describeV2Tags: Collection['describeTags'] = (login, ids, call) =>
  login.elbv2.send(new elbv2.DescribeTagsCommand({ ResourceArns: ids }), call);

export const COLLECTIONS: Record<Kind, Collection> = {
  [CLASSIC]: {
    service: 'ELB',
    page: pageOf('LoadBalancerDescriptions', ClassicRow),
    notFound: 'LoadBalancerNotFound',
    describe(login, query, call) {
      const input = 'id' in query ? { LoadBalancerNames: [classicName(query.id)] } : elbPage(query.token);
      return login.elb.send(new elb.DescribeLoadBalancersCommand(input), call);
    },
    describeTags: (login, ids, call) =>
      login.elb.send(new elb.DescribeTagsCommand({ LoadBalancerNames: ids.map(classicName) }), call),
    delete: (login, { name }, call) =>
      login.elb.send(new elb.DeleteLoadBalancerCommand({ LoadBalancerName: name }), call),
  },
  [LOAD_BALANCER]: {
    service: 'ELBv2',
    page: pageOf('LoadBalancers', LoadBalancerRow),
    notFound: 'LoadBalancerNotFound',
    describe(login, query, call) {
      const input = 'id' in query ? { LoadBalancerArns: [query.id] } : elbPage(query.token);
      return login.elbv2.send(new elbv2.DescribeLoadBalancersCommand(input), call);
    },
    describeTags: describeV2Tags,
    delete: (login, { id }, call) =>
      login.elbv2.send(new elbv2.DeleteLoadBalancerCommand({ LoadBalancerArn: id }), call),
  },
  [TARGET_GROUP]: {
    service: 'ELBv2',
    page: pageOf('TargetGroups', TargetGroupRow),
    notFound: 'TargetGroupNotFound',
    describe(login, query, call) {
      const input = 'id' in query ? { TargetGroupArns: [query.id] } : elbPage(query.token);
      return login.elbv2.send(new elbv2.DescribeTargetGroupsCommand(input), call);
    },
    describeTags: describeV2Tags,
    delete: (login, { id }, call) =>
      login.elbv2.send(new elbv2.DeleteTargetGroupCommand({ TargetGroupArn: id }), call),
  },
  [RULE]: {
    service: 'EC2',
    page: pageOf('SecurityGroupRules', RuleRow),
    notFound: 'InvalidSecurityGroupRuleId.NotFound',
    describe(login, query, call) {
      const input =
        'id' in query ? { SecurityGroupRuleIds: [query.id] } : ec2Page(query.token, 'group-id', query.groups);
      return login.ec2.send(new ec2.DescribeSecurityGroupRulesCommand(input), call);
    },
    // By its properties, a revoke could hit a rule that has been made again for a reused node port.
    delete: (login, { id, parent }, call) =>
      login.ec2.send(
        new ec2.RevokeSecurityGroupIngressCommand({ GroupId: parent, SecurityGroupRuleIds: [id] }),
        call,
      ),
  },
  [SECURITY_GROUP]: {
    service: 'EC2',
    page: pageOf('SecurityGroups', SecurityGroupRow),
    notFound: 'InvalidGroup.NotFound',
    describe(login, query, call) {
      const input = 'id' in query ? { GroupIds: [query.id] } : ec2Page(query.token, 'vpc-id', [login.vpcId]);
      return login.ec2.send(new ec2.DescribeSecurityGroupsCommand(input), call);
    },
    delete: (login, { id }, call) =>
      login.ec2.send(new ec2.DeleteSecurityGroupCommand({ GroupId: id }), call),
  },
  [INTERFACE]: {
    service: 'EC2',
    page: pageOf('NetworkInterfaces', InterfaceRow),
    notFound: 'InvalidNetworkInterfaceID.NotFound',
    describe(login, query, call) {
      const input =
        'id' in query ? { NetworkInterfaceIds: [query.id] } : ec2Page(query.token, 'vpc-id', [login.vpcId]);
      // An account can hide what AWS manages, and an instance whose interface is hidden would read as terminated.
      return login.ec2.send(
        new ec2.DescribeNetworkInterfacesCommand({ ...input, IncludeManagedResources: true }),
        call,
      );
    },
  },
};

export const TagDescriptionsSchema: z.ZodType<Map<string | undefined, Labels>> = z
  .object({
    TagDescriptions: z.array(
      z.object({
        ResourceArn: z.string().optional(),
        LoadBalancerName: z.string().optional(),
        Tags: TagsSchema,
      }),
    ),
  })
  .transform(
    ({ TagDescriptions }) =>
      new Map(TagDescriptions.map((each) => [each.ResourceArn ?? each.LoadBalancerName, each.Tags])),
  );

const ProtectionSchema = z
  .object({ Attributes: z.array(z.object({ Key: z.string(), Value: z.string().optional() })) })
  .transform(({ Attributes }) => Attributes.find(({ Key }) => Key === 'deletion_protection.enabled')?.Value)
  .pipe(z.stringbool());

/** Undefined if it has gone meanwhile. */
export const readProtection = (login: Login, { id, name }: AwsResource): Promise<boolean | undefined> =>
  unlessNotFound(
    COLLECTIONS[LOAD_BALANCER].notFound,
    read(`ELBv2: cannot read the deletion protection of ${name}`, ProtectionSchema, (call) =>
      login.elbv2.send(new elbv2.DescribeLoadBalancerAttributesCommand({ LoadBalancerArn: id }), call),
    ),
  );

/** An instance's ID or an address, with AWS's word for its health. */
export interface Target {
  id: string;
  state?: string;
}

const TargetsSchema = z
  .object({
    TargetHealthDescriptions: z.array(
      z.object({
        Target: z.object({ Id: z.string() }),
        TargetHealth: z.object({ State: z.string() }).optional(),
      }),
    ),
  })
  .transform(({ TargetHealthDescriptions }) =>
    TargetHealthDescriptions.map(({ Target, TargetHealth }): Target => ({
      id: Target.Id,
      state: TargetHealth?.State,
    })),
  );

/** Undefined if it has gone meanwhile. */
export const readTargets = (login: Login, { id, name }: AwsResource): Promise<Target[] | undefined> =>
  unlessNotFound(
    COLLECTIONS[TARGET_GROUP].notFound,
    read(`ELBv2: cannot read the targets of ${name}`, TargetsSchema, (call) =>
      login.elbv2.send(new elbv2.DescribeTargetHealthCommand({ TargetGroupArn: id }), call),
    ),
  );
