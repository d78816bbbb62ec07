export * from "./orders";
export { shippingFee } from "./shipping";
