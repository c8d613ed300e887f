import { InvalidArgumentError } from 'commander';

export interface AwsFlags {
  awsVpcId?: string;
  awsRegion?: string;
  awsNodeRole?: boolean;
}

export function vpcId(value: string): string {
  const id = value.trim().toLowerCase();
  if (/^vpc-(?:[0-9a-f]{8}|[0-9a-f]{17})$/.test(id)) return id;
  throw new InvalidArgumentError('Give the ID of a VPC, such as vpc-0123456789abcdef0.');
}

export function region(value: string): string {
  const name = value.trim().toLowerCase();
  if (/^[a-z]+(?:-[a-z]+)+-\d+$/.test(name)) return name;
  throw new InvalidArgumentError('Give a region, such as eu-west-1.');
}
