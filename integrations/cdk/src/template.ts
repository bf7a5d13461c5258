// Reads a stack's resources as its template will hold them. It is complete only during synthesis.

import { isDeepStrictEqual } from "node:util";
import { CfnElement, CfnResource, Stack } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";

export interface Definition {
  readonly Properties?: Record<string, unknown>;
  readonly DependsOn?: string | string[];
  readonly Condition?: string;
}

/** The part of a template that one element makes. */
export type Sections = Record<string, Record<string, Definition>>;

/** What a `Ref`, an `Fn::GetAtt` or a variable of an `Fn::Sub` names. */
export interface Reference {
  readonly id: string;
  readonly attribute?: string;
}

/** The resources, parameters, mappings and conditions of one stack, by logical id. */
export function elementsOf(stack: Stack): Map<string, CfnElement> {
  const own = stack.node.findAll().filter((it): it is CfnElement => CfnElement.isCfnElement(it) && it.stack === stack);
  return new Map(own.map((element) => [stack.resolve(element.logicalId), element]));
}

export function isResource(element: unknown, ...types: string[]): element is CfnResource {
  return element !== undefined && CfnResource.isCfnResource(element) && types.includes(element.cfnResourceType);
}

/** A SingletonFunction is only a handle, and its `permissionsNode` is that of the real function. */
export function resourceOf(fn: IFunction): CfnResource | undefined {
  const resource = fn.permissionsNode.defaultChild;
  return isResource(resource, "AWS::Lambda::Function") ? resource : undefined;
}

/** Compares resolved values. */
export function isAmong(known: unknown[], value: unknown): boolean {
  return known.some((candidate) => isDeepStrictEqual(candidate, value));
}

/** Undefined for what the CDK leaves out of the template, such as an empty policy. */
export function definitionOf(element: CfnElement): Definition | undefined {
  // No public method includes overrides. The CDK reads a function in this way for `currentVersion`.
  return definitionIn(Stack.of(element).resolve(element._toCloudFormation()));
}

export function definitionIn(sections: Sections): Definition | undefined {
  return Object.values(sections).flatMap(Object.values)[0];
}

/** The references that this value makes by itself, without those of the values inside it. */
export function ownReferences(value: unknown): Reference[] {
  const [name, argument] = call(value) ?? [];
  const parts = [argument].flat();
  if (name === "Ref" || name === "Fn::GetAtt") {
    return parts.every((part) => typeof part === "string") ? [reference(parts.join("."))] : [];
  }
  if (name === "Fn::Sub") {
    const variables = [...String(parts[0]).matchAll(/\$\{([^!}][^}]*)\}/g)].map((match) => match[1]);
    return variables.filter((variable) => !Object.hasOwn(parts[1] ?? {}, variable)).map(reference);
  }
  return [];
}

export function references(value: unknown): Reference[] {
  return [...ownReferences(value), ...children(value).flatMap(references)];
}

/** The name and argument of an intrinsic function. */
export function call(value: unknown): [string, unknown] | undefined {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return entries.length === 1 && /^(Ref$|Fn::)/.test(entries[0][0]) ? entries[0] : undefined;
}

export function children(value: unknown): unknown[] {
  return typeof value === "object" && value !== null ? Object.values(value) : [];
}

function reference(text: string): Reference {
  const [id, ...attribute] = text.split(".");
  return { id, attribute: attribute.join(".") || undefined };
}
