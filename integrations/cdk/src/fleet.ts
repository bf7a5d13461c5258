import type { Duration } from "aws-cdk-lib";

export interface Account {
  readonly accountId?: string;
  /** Every active account in this unit and the units below it, in place of `accountId`. */
  readonly organizationalUnit?: string;
  /** A name for targets to refer to. */
  readonly name?: string;
  /** Words for targets to refer to. These are not AWS tags. */
  readonly tags?: string[];
  /** The default is the backend's Region. */
  readonly regions?: string[];
  /** Accounts of the unit to leave out. */
  readonly exclude?: string[];
}

export interface Wave {
  readonly targets: Target[];
  /** Before the wave, hold for `lambda-release approve`. When this time is up, the release is undone. */
  readonly approval?: Duration;
}

/** Give exactly one of `tag`, `name`, `accountId` and `organizationalUnit`. */
export interface Target {
  /** Every entry of `accounts` with this tag. */
  readonly tag?: string;
  /** The entry of `accounts` with this name. */
  readonly name?: string;
  /** An account, which need not be in `accounts`. */
  readonly accountId?: string;
  /** An organizational unit, which need not be in `accounts`. */
  readonly organizationalUnit?: string;
  /** In place of the accounts' own Regions. */
  readonly regions?: string[];
}
