// @ts-check

/** @returns {Promise<{statusCode: number, body: string}>} */
exports.handler = async () => ({ statusCode: 200, body: `${process.env.GREETING}, world` });
