// Turns props into the manifest that the backend reads. The backend checks the values, so nothing here repeats that.

import { type Duration, Fn, Stack } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { Construct } from "constructs";
import type { FunctionDefaults, FunctionSettings, ReleaseProps } from "./props";
import type { Analysis, Hook } from "./traffic";

export type Entries = Map<string, FunctionSettings>;

export function entriesOf(props: ReleaseProps): Entries {
  const settings = (entry: IFunction | FunctionSettings): FunctionSettings =>
    Construct.isConstruct(entry) ? { function: entry as IFunction } : (entry as FunctionSettings);
  return new Map(Object.entries(props.functions).map(([key, entry]) => [key, settings(entry)]));
}

export function isFleet(props: ReleaseProps): boolean {
  return [props.accounts, props.waves, props.targets].some((list) => list !== undefined);
}

export function serviceToken(props: ReleaseProps, type: "Release" | "Alias" | "Version"): string {
  const backend = props.backend ?? "lambda-release";
  return Fn.importValue(`${backend}-${type}Token`);
}

/** All but `Alarms`, which can be added later. */
export function manifestOf(scope: Construct, props: ReleaseProps, entries: Entries): Record<string, unknown> {
  // A fleet looks a name up in each account and Region.
  const name = (fn: IFunction): string => (isFleet(props) ? fn.functionName : fn.functionArn);

  // CloudFormation would turn the numbers and booleans of a map into strings.
  const asText = (value: unknown): string | undefined =>
    value === undefined || typeof value === "string" ? value : Stack.of(scope).toJsonString(value);

  const callee = ({ function: fn, qualifier }: Hook): object => {
    if (typeof fn === "string") {
      return { Function: fn, Qualifier: qualifier };
    }
    const keys = [...entries].filter(([, entry]) => entry.function === fn).map(([key]) => key);
    if (keys.length === 0 || qualifier !== undefined) {
      return { FunctionName: name(fn), Qualifier: qualifier };
    }
    if (keys.length > 1) {
      throw new Error(`${scope.node.path}: a hook's function is released as ${keys.join(" and ")}: give it one key`);
    }
    return { Function: keys[0] };
  };
  const hook = (it: Hook): object => ({
    ...callee(it),
    TenantId: it.tenantId,
    Payload: asText(it.payload),
    Expect: it.expect && withoutNulls(it.expect),
  });
  const entry = (it: FunctionSettings): object => ({
    FunctionName: it.function && name(it.function),
    ...defaults(it),
    Version: it.version,
    DependsOn: it.dependsOn,
    CodeSha256: it.codeSha256,
    RoutingConfig: it.routingConfig && {
      AdditionalVersionWeights: it.routingConfig.additionalVersionWeights?.map(capitalised),
    },
    Canary: it.canary,
    Samples: it.samples && capitalised({ ...it.samples, events: it.samples.events.map(asText) }),
  });

  return {
    Functions: Object.fromEntries([...entries].map(([key, it]) => [key, entry(it)])),
    ...defaults(props),
    StackName: props.stackName,
    Exclude: props.exclude,
    Adopt: props.adopt,
    Attributes: props.attributes,
    Strategy: props.strategy,
    Steps: props.steps?.map((it) => ({ Weight: it.weight, Wait: time(it.wait), Approval: time(it.approval) })),
    IgnoreAlarmsAtStart: props.ignoreAlarmsAtStart,
    Bake: time(props.bake),
    BeforeTraffic: props.beforeTraffic?.map(hook),
    AfterTraffic: props.afterTraffic?.map(hook),
    KeepVersions: props.keepVersions,
    Accounts: props.accounts?.map(capitalised),
    Waves: props.waves?.map((it) => ({ Targets: it.targets.map(capitalised), Approval: time(it.approval) })),
    Targets: props.targets?.map(capitalised),
  };
}

function defaults(it: FunctionDefaults): object {
  return {
    Alias: it.alias,
    FromAlias: it.fromAlias,
    VersionDescription: it.versionDescription,
    Description: it.description,
    ProvisionedConcurrencyConfig: it.provisionedConcurrencyConfig && capitalised(it.provisionedConcurrencyConfig),
    CreateOnly: it.createOnly,
    Analysis: typeof it.analysis === "object" ? analysis(it.analysis) : it.analysis,
  };
}

function analysis(settings: Analysis): object {
  return capitalised({
    ...settings,
    maxWait: time(settings.maxWait),
    watch: time(settings.watch),
    failures: settings.failures?.map(capitalised),
  });
}

function capitalised(struct: object): object {
  return Object.fromEntries(Object.entries(struct).map(([key, value]) => [key[0].toUpperCase() + key.slice(1), value]));
}

function time(duration: Duration | undefined): number | string | undefined {
  return duration?.isUnresolved() ? duration.formatTokenToNumber() : duration?.toSeconds({ integral: false });
}

/** A template may hold no null. `Expect` compares scalars as text, so the word does as well. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) {
    return value.map(withoutNulls);
  }
  if (value?.constructor === Object) {
    return Object.fromEntries(Object.entries(value).map(([key, it]) => [key, withoutNulls(it)]));
  }
  return value === null ? "null" : value;
}
