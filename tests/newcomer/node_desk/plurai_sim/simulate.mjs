import { runFunction } from "mockyard";
import { answer } from "../desk.mjs";

export const invokeAgent = (payload, config) => runFunction(answer, payload, config);
