// The props are the keys of schema/manifest.schema.json, and test/schema.test.ts keeps the two in step.

import type { Duration } from "aws-cdk-lib";
import type { IAlarm } from "aws-cdk-lib/aws-cloudwatch";
import type { AutoScalingOptions, IAlias, IFunction, IScalableFunctionAttribute } from "aws-cdk-lib/aws-lambda";
import type { Account, Target, Wave } from "./fleet";
import type { Samples } from "./samples";
import type { Analysis, Hook, Step } from "./traffic";

/** An alias that a release creates and moves. */
export interface IReleasedAlias extends IAlias {
  /** Scales its provisioned concurrency, as on a `lambda.Alias`. */
  addAutoScaling(options: AutoScalingOptions): IScalableFunctionAttribute;
}

/** Settings that a function takes from the release, unless it has its own. */
export interface FunctionDefaults {
  /** The alias to create or move. Every function needs one. */
  readonly alias?: string;
  /** Release the version that this other alias points at, and publish nothing. */
  readonly fromAlias?: string;
  /** The description of a newly published version. */
  readonly versionDescription?: string;
  /** The alias's description. */
  readonly description?: string;
  /** The alias's provisioned concurrency. */
  readonly provisionedConcurrencyConfig?: ProvisionedConcurrencyConfig;
  /** Create the alias if it is missing, but never move it. */
  readonly createOnly?: boolean;
  /** Compare the new version's errors and latency with the old one's, at each partial step. */
  readonly analysis?: boolean | Analysis;
}

/** A function with settings of its own. */
export interface FunctionSettings extends FunctionDefaults {
  /** The function. Leave it out only for the function of `stackName` that has this key. */
  readonly function?: IFunction;
  /** Release this existing version, and publish nothing. */
  readonly version?: string;
  /** Keys of the functions that move before this one, and are undone after it. */
  readonly dependsOn?: string[];
  /** Fail unless the version's code has this hash, in base64 or hex. */
  readonly codeSha256?: string;
  /** A second version that keeps a part of the traffic after the release. */
  readonly routingConfig?: RoutingConfig;
  /** With `false`, the function takes no partial step and moves with the last one. */
  readonly canary?: boolean;
  /** Events whose answers from the old and the new version are compared, before any hook or traffic. */
  readonly samples?: Samples;
}

export interface ProvisionedConcurrencyConfig {
  /** How many execution environments to keep warm; 0 removes the setting. */
  readonly provisionedConcurrentExecutions: number;
}

export interface RoutingConfig {
  /** One more version, and its part of the traffic. */
  readonly additionalVersionWeights?: VersionWeight[];
}

export interface VersionWeight {
  readonly functionVersion: string;
  /** From 0 to 1. */
  readonly functionWeight: number;
}

export interface ReleaseProps extends FunctionDefaults {
  /** The functions to release, each under a key of your choice. */
  readonly functions: { [key: string]: IFunction | FunctionSettings };
  /** Release the functions of this other stack too. The construct cannot see their changes. */
  readonly stackName?: string;
  /** Keys to leave out, or patterns in which * stands for any text. */
  readonly exclude?: string[];
  /**
   * Take over aliases that are `AWS::Lambda::Alias` resources of the same stack.
   *
   * With `true`, the backend must be able to see that CloudFormation will keep them. `"Retained"` is your word for it.
   */
  readonly adopt?: boolean | string;
  /**
   * What the resource returns. Above 100 functions, list `KEY.Version` for the few whose version you use.
   *
   * @default - every `KEY.Version`
   */
  readonly attributes?: string[];

  /**
   * How traffic shifts, such as `Auto`, `Canary10Percent5Minutes` or `Linear10PercentEvery1Minute`.
   *
   * @default "AllAtOnce"
   */
  readonly strategy?: string;
  /** Your own steps, in place of `strategy`. The move to 100% follows the last. */
  readonly steps?: Step[];
  /** Alarms, or their names. One that fires or does not exist stops the release and undoes it. */
  readonly alarms?: (IAlarm | string)[];
  /** Count an alarm that is already firing only after it has cleared. */
  readonly ignoreAlarmsAtStart?: boolean;
  /** How long to keep watching the alarms after the last step. */
  readonly bake?: Duration;
  /** Invocations that must succeed before any alias moves. */
  readonly beforeTraffic?: Hook[];
  /** Invocations that must succeed once all traffic has moved. */
  readonly afterTraffic?: Hook[];
  /** After success, delete unused versions older than the newest this many. */
  readonly keepVersions?: number;

  /** Accounts and organizational units. Without `waves` or `targets`, all of them are released to at once. */
  readonly accounts?: Account[];
  /** Groups of targets, released to one after another. */
  readonly waves?: Wave[];
  /** The targets of a single wave, in place of `waves`. */
  readonly targets?: Target[];

  /**
   * The name of the backend's stack, in this account and Region.
   *
   * @default "lambda-release"
   */
  readonly backend?: string;
  /**
   * How long CloudFormation waits for the release.
   *
   * @default Duration.hours(1)
   */
  readonly serviceTimeout?: Duration;
  /** Values that start a release when they change, for changes that the construct cannot see. */
  readonly triggers?: { [name: string]: string };
}
