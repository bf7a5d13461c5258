import type { Duration } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";

export interface Step {
  /** The new version's percentage of the traffic. */
  readonly weight: number;
  /** How long to stay at that weight. */
  readonly wait?: Duration;
  /** After the wait, hold for `lambda-release approve`. When this time is up, the release is undone. */
  readonly approval?: Duration;
}

export interface Hook {
  /** The function to invoke, or its key. For a function of this release, the new version is invoked. */
  readonly function: IFunction | string;
  /** Invoke this version or alias instead. */
  readonly qualifier?: string;
  /** The tenant to run as, for a function with tenant isolation. */
  readonly tenantId?: string;
  /** What to send: a map, a list or text. */
  readonly payload?: unknown;
  /** JSON Pointers into the result, each with the value that must be there. */
  readonly expect?: { [pointer: string]: unknown };
}

/** How a canary is judged. */
export interface Analysis {
  /**
   * The new version may fail this many times as often.
   *
   * @default 1.2
   */
  readonly errorTolerance?: number;
  /**
   * The new version may take this many times as long. `"off"` judges errors alone.
   *
   * @default - 1.2, or 2 for Java and .NET
   */
  readonly latencyTolerance?: number | string;
  /**
   * The calls that a new version needs before "no worse" means anything.
   *
   * @default 100
   */
  readonly minimumCalls?: number;
  /**
   * What to do if the last partial step ends with fewer calls.
   *
   * @default WhenTooFewCalls.CONTINUE
   */
  readonly whenTooFewCalls?: WhenTooFewCalls;
  /**
   * How long `WhenTooFewCalls.WAIT` may prolong that step before the release is undone.
   *
   * @default Duration.minutes(30)
   */
  readonly maxWait?: Duration;
  /** Your own counters of failures, which are added to Lambda's errors. */
  readonly failures?: FailureMetric[];
  /**
   * Count the calls of each version that log an exception.
   *
   * @default true
   */
  readonly logs?: boolean;
  /** A log event or stack trace that holds one of these texts does not count as an exception. */
  readonly ignoreLogs?: string[];
  /**
   * How long a landed version is compared with the week before, up to 24 hours. Zero turns that off.
   *
   * @default Duration.hours(1)
   */
  readonly watch?: Duration;
  /**
   * What to do about a landed version that looks worse.
   *
   * @default WhenSuspect.NOTIFY
   */
  readonly whenSuspect?: WhenSuspect;
}

export enum WhenSuspect {
  NOTIFY = "Notify",
  /** Takes the whole release back. */
  ROLLBACK = "Rollback",
}

export enum WhenTooFewCalls {
  CONTINUE = "Continue",
  WAIT = "Wait",
  UNDO = "Undo",
}

/** A metric with the dimensions `FunctionName` and `ExecutedVersion`. */
export interface FailureMetric {
  readonly namespace: string;
  readonly metricName: string;
}
