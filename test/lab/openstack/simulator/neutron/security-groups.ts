import type { SecurityGroup } from '../../resources.js';
import { pick, type Fields } from '../http.js';
import { refuseOtherFields, type Kind } from './collection.js';
import { neutronError, NOT_FOUND } from './errors.js';
import { lookUp, newResource, revise, type Network, type Rule } from './network.js';

const RULE_DEFAULTS = {
  direction: 'egress',
  ethertype: 'IPv4',
  protocol: null,
  port_range_min: null,
  port_range_max: null,
  remote_ip_prefix: null,
  remote_group_id: null,
};
const RULE_FIELDS = Object.keys(RULE_DEFAULTS);

function addRule(network: Network, group: SecurityGroup, fields: Fields): Rule {
  const terms: Fields = { ...RULE_DEFAULTS, ...pick(fields, RULE_FIELDS) };
  const twin = network.rules
    .where('security_group_id', group.id)
    .find((rule) => RULE_FIELDS.every((field) => rule[field] === terms[field]));
  if (twin) {
    throw neutronError(
      409,
      'SecurityGroupRuleExists',
      `Security group rule already exists. Rule id is ${twin.id}.`,
    );
  }
  return network.rules.insert({
    ...newResource(network.options, group.project_id, fields.description),
    ...terms,
    security_group_id: group.id,
  });
}

export function securityGroupKind(network: Network): Kind<SecurityGroup> {
  const table = network.securityGroups;
  return {
    path: 'security-groups',
    table,
    filterable: ['name'],
    notFound: NOT_FOUND.securityGroup,
    derive: (row) => ({
      stateful: true,
      security_group_rules: network.rules.where('security_group_id', row.id),
    }),

    create(caller, fields) {
      refuseOtherFields(fields, ['name', 'description', 'stateful']);
      const name = String(fields.name ?? '');
      const group = table.insert({
        ...newResource(network.options, caller.projectId ?? '', fields.description),
        name,
      });
      for (const ethertype of ['IPv4', 'IPv6']) addRule(network, group, { ethertype });
      return group;
    },

    update: (_caller, row, fields) =>
      void revise(network.options, table, row, pick(fields, ['name', 'description'])),

    remove(row) {
      if (network.ports.count('security_groups', row.id) > 0) {
        throw neutronError(409, 'SecurityGroupInUse', `Security Group ${row.id} in use.`);
      }
      for (const field of ['security_group_id', 'remote_group_id'])
        for (const rule of network.rules.where(field, row.id)) network.rules.remove(rule);
      table.remove(row);
    },
  };
}

export function ruleKind(network: Network): Kind<Rule> {
  return {
    path: 'security-group-rules',
    table: network.rules,
    filterable: ['security_group_id', ...RULE_FIELDS],
    notFound: NOT_FOUND.rule,

    create(caller, fields) {
      const group = lookUp(network.securityGroups, caller, fields.security_group_id, NOT_FOUND.securityGroup);
      const rule = addRule(network, group, fields);
      revise(network.options, network.securityGroups, group, {});
      return rule;
    },

    remove(rule) {
      network.rules.remove(rule);
      const group = network.securityGroups.get(rule.security_group_id);
      if (group) revise(network.options, network.securityGroups, group, {});
    },
  };
}
