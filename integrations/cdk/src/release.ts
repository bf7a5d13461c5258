import { Annotations, CfnResource, Lazy, Resource } from "aws-cdk-lib";
import type { IAlarm } from "aws-cdk-lib/aws-cloudwatch";
import type { Construct } from "constructs";
import { type Entries, entriesOf, isFleet, manifestOf, serviceToken } from "./manifest";
import { aliasOf } from "./member";
import { Ordering } from "./ordering";
import type { IReleasedAlias, ReleaseProps } from "./props";
import { resourceOf } from "./template";
import { triggersOf } from "./triggers";

/** Publishes functions and moves their aliases as one unit, whenever one of them changes. */
export class Release extends Resource {
  /** The id of the latest release, for `lambda-release show`. */
  readonly releaseId: string;
  private readonly aliases = new Map<string, IReleasedAlias>();
  private readonly alarms: string[] = [];
  private readonly isFleet: boolean;

  constructor(scope: Construct, id: string, props: ReleaseProps) {
    super(scope, id);
    const entries = entriesOf(props);
    this.check(props, entries);
    this.isFleet = isFleet(props);
    for (const alarm of props.alarms ?? []) {
      this.addAlarm(alarm);
    }

    const watched = this.watched(props, entries);
    const ordering = Ordering.of(this);
    const warn = (key: string, what: string): void =>
      this.warnOfUnseen(props, `${key} uses ${what}, so a new value of it`);
    const properties = {
      ServiceToken: serviceToken(props, "Release"),
      ServiceTimeout: props.serviceTimeout?.toSeconds(),
      ...manifestOf(this, props, entries),
      Alarms: Lazy.list({ produce: () => this.alarms }, { omitEmpty: true }),
      Triggers: {
        Own: props.triggers,
        Functions: ordering.defer(() => triggersOf(this.stack, watched, warn)),
      },
    };
    const hooks = [...(props.beforeTraffic ?? []), ...(props.afterTraffic ?? [])];
    const functions = [...entries.values(), ...hooks].flatMap((it) =>
      typeof it.function === "object" ? it.function : [],
    );
    const resource = new CfnResource(this, "Resource", { type: "Custom::LambdaRelease", properties });
    ordering.addRelease(resource, functions);
    this.releaseId = resource.getAtt("ReleaseId").toString();

    for (const [key, entry] of entries) {
      const { function: fn, alias = props.alias } = entry;
      if (fn && alias && !this.isFleet) {
        this.aliases.set(key, aliasOf({ release: this, resource, props, key, entry, fn, alias }));
      }
    }
  }

  /** The alias of the function with this key. Give it to APIs and event sources in place of the function. */
  alias(key: string): IReleasedAlias {
    const alias = this.aliases.get(key);
    if (!alias) {
      const keys = `its keys are ${[...this.aliases.keys()].join(", ")}`;
      const why = this.isFleet ? "a fleet has one in each account and Region" : keys;
      throw new Error(`${this.node.path} has no alias for ${key}: ${why}`);
    }
    return alias;
  }

  /** Watches one more alarm, such as one on a metric of an alias. */
  addAlarm(alarm: IAlarm | string): void {
    this.alarms.push(typeof alarm === "string" ? alarm : alarm.alarmArn);
  }

  /** Refuses what the backend could report only in terms of a template that the user never wrote. */
  private check(props: ReleaseProps, entries: Entries): void {
    const refuse = (problem: string): never => {
      throw new Error(`${this.node.path}: ${problem}`);
    };
    if (entries.size === 0 && props.stackName === undefined) {
      refuse("nothing to release: give functions or stackName");
    }
    for (const [key, { function: fn, alias = props.alias }] of entries) {
      if (!alias) {
        refuse(`${key} needs an alias: give it there, or once for the release`);
      }
      if (!fn && props.stackName === undefined) {
        refuse(`${key} needs a function`);
      }
      if (fn && "version" in fn) {
        refuse(`${key} is a version or an alias: give the function itself, with version or fromAlias`);
      }
    }
  }

  /** The definitions of the functions whose changes must start a release. */
  private watched(props: ReleaseProps, entries: Entries): Map<string, CfnResource> {
    const watched = new Map<string, CfnResource>();
    for (const [key, entry] of entries) {
      if ((entry.createOnly ?? props.createOnly) || entry.version !== undefined) {
        continue;
      }
      const resource = entry.function && resourceOf(entry.function);
      if (resource) {
        watched.set(key, resource);
      } else {
        this.warnOfUnseen(props, `${key} is not defined in this app, so a change to it`);
      }
    }
    return watched;
  }

  private warnOfUnseen(props: ReleaseProps, change: string): void {
    if (!props.triggers) {
      Annotations.of(this).addWarningV2(
        "lambda-release:unseenChanges",
        `${change} starts no release. Give triggers a value that changes with it.`,
      );
    }
  }
}
