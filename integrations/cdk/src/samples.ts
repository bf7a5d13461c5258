/** Events whose answers from the old and the new version are compared, before any hook or traffic. */
export interface Samples {
  /** Up to 20 events, each a map or JSON text. Each runs the function three times under its production role. */
  readonly events: unknown[];
  /**
   * Stop the release at any difference in the answers, and not only at a failure.
   *
   * @default false
   */
  readonly sameAnswers?: boolean;
  /** JSON Pointers into the answers that may differ. A step of `*` is any key or index. */
  readonly ignore?: string[];
  /**
   * Accept any event, and not only HTTP requests for GET, HEAD and OPTIONS.
   *
   * @default false
   */
  readonly sideEffects?: boolean;
}
