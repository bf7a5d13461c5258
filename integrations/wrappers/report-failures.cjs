// Copy this file beside your handler, and export `reportFailures(handler)` in its place.
//
// An answer of 500 or more, or a failed item of a batch, is a success to Lambda. This logs each in the form of the
// runtime's own record of an error, which lambda-release counts.

/**
 * @template {unknown[]} Arguments, Result
 * @param {(...args: Arguments) => Result | Promise<Result>} handler
 * @returns {(...args: Arguments) => Promise<Result>}
 */
exports.reportFailures =
  (handler) =>
  async (...args) => {
    const result = await handler(...args);
    const errorType = failureOf(Object(result));
    if (errorType) {
      console.error(JSON.stringify({ errorType, errorMessage: "The handler's result reports a failure" }));
    }
    return result;
  };

/**
 * @param {{ statusCode?: unknown, batchItemFailures?: unknown }} result
 * @returns {string | undefined}
 */
function failureOf({ statusCode, batchItemFailures }) {
  if (Number(statusCode) >= 500) {
    return `Status${Number(statusCode)}`;
  }
  if (Array.isArray(batchItemFailures) && batchItemFailures.length > 0) {
    return "BatchItemFailure";
  }
  return undefined;
}
