// @ts-check

/**
 * @param {{count?: unknown}} event
 * @returns {Promise<{statusCode: number, body: string}>}
 */
exports.handler = async (event) => {
  if (typeof event.count !== "number") {
    return { statusCode: 400, body: "count must be a number" };
  }
  return { statusCode: 200, body: `${process.env.GREETING}, world` };
};
