export * from "./fleet";
export * from "./props";
export * from "./release";
export * from "./traffic";
