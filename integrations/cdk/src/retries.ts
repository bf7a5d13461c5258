// Lambda keeps retries and destinations for each qualifier, and an alias takes none from its function.

import { Stack } from "aws-cdk-lib";
import { CfnEventInvokeConfig, type IAlias } from "aws-cdk-lib/aws-lambda";
import { isAmong, isResource } from "./template";

const TYPE = "AWS::Lambda::EventInvokeConfig";

/** Gives the alias the settings of `$LATEST`, unless the app gives it its own. */
export function copyRetrySettings(alias: IAlias, qualifier: string): void {
  const fn = alias.version.lambda;
  const own = fn.permissionsNode.tryFindChild("EventInvokeConfig")?.node.defaultChild;
  if (!isResource(own, TYPE) || hasOwnSettings(alias, qualifier)) {
    return;
  }
  const source = own as CfnEventInvokeConfig;
  const copy = new CfnEventInvokeConfig(alias, "FunctionsEventInvokeConfig", {
    functionName: fn.functionName,
    qualifier,
    destinationConfig: source.destinationConfig,
    maximumEventAgeInSeconds: source.maximumEventAgeInSeconds,
    maximumRetryAttempts: source.maximumRetryAttempts,
  });
  // Lambda can refuse two changes to one function at once.
  copy.addResourceDependency(source);
}

function hasOwnSettings(alias: IAlias, qualifier: string): boolean {
  const stack = Stack.of(alias);
  const fn = alias.version.lambda;
  const names: unknown[] = stack.resolve([fn.functionName, fn.functionArn]);
  const all = alias.node.root.node.findAll().filter((construct) => isResource(construct, TYPE));
  return (all as CfnEventInvokeConfig[]).some(
    (settings) =>
      [qualifier, alias.aliasName].includes(settings.qualifier) && isAmong(names, stack.resolve(settings.functionName)),
  );
}
