import { tool } from "ai";
import { z } from "zod";

export const shippingFee = ({ base }: { base: number }) =>
  tool({
    description: "What a parcel costs to send",
    inputSchema: z.object({ kilos: z.number() }),
    execute: async ({ kilos }) => {
      if (kilos <= 0) throw new RangeError("a parcel weighs something");
      return base + 2 * kilos;
    },
  });
