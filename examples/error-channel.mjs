// Two ways to read the error of every failed attempt, without slowing the calls down.
import { Executor } from 'retry-executor';

const executor = new Executor().withRetries(2).withDelay(10).withName('sync').withErrorChannel();
const channel = executor.errorChannel;

channel.subscribe((error, { name, attempt }) => {
  console.log(`subscriber: ${name}, attempt ${attempt}: ${error.message}`);
});

async function countErrors() {
  const messages = [];
  for await (const error of channel) messages.push(error.message);
  console.log(`iterator: ${messages.join(', ')}`);
}
const counting = countErrors();

await executor.execute(({ attempt }) => {
  if (attempt < 3) throw new Error(`failure ${attempt}`);
});
channel.close();
await counting;
