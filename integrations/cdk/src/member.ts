// Builds one function's alias, with the resources that can make the alias and its version early.

import { type CfnResource, Stack } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { ReleasedAlias } from "./alias";
import { EarlyResource } from "./early";
import { serviceToken } from "./manifest";
import { Ordering } from "./ordering";
import type { FunctionSettings, ReleaseProps } from "./props";
import { Source } from "./source";
import { resourceOf } from "./template";
import { triggersOf } from "./triggers";

/** One function of a release. */
interface Member {
  readonly release: Construct;
  readonly resource: CfnResource;
  readonly props: ReleaseProps;
  readonly key: string;
  readonly entry: FunctionSettings;
  readonly fn: IFunction;
  readonly alias: string;
}

export function aliasOf(member: Member): ReleasedAlias {
  const { release, key, entry, fn, alias } = member;
  const version = entry.version ?? versionSource(member).value;
  return new ReleasedAlias(release, key, fn, alias, aliasSource(member), version);
}

function aliasSource({ release, resource, props, key, entry, fn, alias }: Member): Source {
  const early = EarlyResource.beside(resourceOf(fn), release, `${key}EarlyAlias`, {
    type: "Custom::LambdaAlias",
    properties: {
      ServiceToken: serviceToken(props, "Alias"),
      FunctionName: fn.functionArn,
      Name: alias,
      FunctionVersion: entry.version,
      CreateOnly: true,
      Adopt: props.adopt,
    },
  });
  const late = { resource, value: resource.ref };
  return new Source(`${key}AliasSource`, fn, late, { resource: early, value: early.ref });
}

function versionSource(member: Member): Source {
  const { resource, props, key, entry, fn } = member;
  const id = `${key}VersionSource`;
  const late = { resource, value: resource.getAtt(`${key}.Version`).toString() };
  const fromAlias = entry.fromAlias ?? props.fromAlias;
  const createOnly = entry.createOnly ?? props.createOnly;
  if (fromAlias !== undefined || createOnly) {
    // The alias need not point at the function as it is now, so only the release knows its version.
    return new Source(id, fn, late);
  }
  const early = earlyVersion(member);
  return new Source(id, fn, late, { resource: early, value: early.getAtt("Version").toString() });
}

/** It publishes at each change. The release then finds nothing newer to publish, and takes the same version. */
function earlyVersion({ release, props, key, entry, fn }: Member): EarlyResource {
  const definition = resourceOf(fn);
  const watched = new Map(definition ? [[key, definition]] : []);
  // The release gives the warnings.
  const ignore = (): void => {};
  return EarlyResource.beside(definition, release, `${key}EarlyVersion`, {
    type: "Custom::LambdaVersion",
    properties: {
      ServiceToken: serviceToken(props, "Version"),
      FunctionName: fn.functionArn,
      Description: entry.versionDescription ?? props.versionDescription,
      CodeSha256: entry.codeSha256,
      Triggers: {
        Own: props.triggers,
        Functions: Ordering.of(release).defer(({ scope }) => triggersOf(Stack.of(scope), watched, ignore)),
      },
    },
  });
}
