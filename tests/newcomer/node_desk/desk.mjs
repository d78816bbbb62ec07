// A support desk that follows one rule, so that it needs no model.

async function getUser(userId) {
  throw new Error(`the real tool was asked for ${userId}`);
}

async function updateUser(userId, plan) {
  throw new Error(`the real tool was asked to move ${userId} to ${plan}`);
}

export async function answer(message) {
  const [, userId, plan] = message.match(/Move (\w+) to (\w+)/);
  await updateUser(userId, plan);
  return `You are now on ${(await getUser(userId)).plan}.`;
}
