// Which resources of a stack wait for which, as its template will have it.

import type { CfnElement, Stack } from "aws-cdk-lib";
import { type Definition, definitionOf, elementsOf, references } from "./template";

/** It reads each element once, so make a new one after a change. */
export class Graph {
  /** By logical id. */
  readonly elements: Map<string, CfnElement>;
  private readonly definitions = new Map<CfnElement, Definition | undefined>();

  constructor(stack: Stack) {
    this.elements = elementsOf(stack);
  }

  definition(element: CfnElement): Definition | undefined {
    if (!this.definitions.has(element)) {
      this.definitions.set(element, definitionOf(element));
    }
    return this.definitions.get(element);
  }

  /** What a definition waits for directly. */
  needsOf(definition: Definition | undefined): CfnElement[] {
    const referenced = references(definition).map(({ id }) => id);
    const ids = [referenced, definition?.DependsOn ?? []].flat();
    return ids.flatMap((id) => this.elements.get(id) ?? []);
  }

  /** These elements, and all that they wait for. The search does not go on past `stop`. */
  reach(first: CfnElement[], stop: CfnElement): Set<CfnElement> {
    const reached = new Set(first);
    for (const element of reached) {
      if (element !== stop) {
        for (const next of this.needsOf(this.definition(element))) {
          reached.add(next);
        }
      }
    }
    return reached;
  }
}
