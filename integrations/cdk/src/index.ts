export * from "./fleet";
export * from "./props";
export * from "./release";
export * from "./samples";
export * from "./traffic";
