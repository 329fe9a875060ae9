import { createTokenBudgetExtension } from "./api.ts";

export default createTokenBudgetExtension();
