// Answers as worker.py does, for the onnxruntime-web that is installed in the folder given as the argument.
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";

const answer = console.log;
console.log = console.error;
const ort = createRequire(join(process.argv[2], "package.json"))("onnxruntime-web");
ort.env.wasm.numThreads = 1;

function tensor([dtype, shape, values]) {
  if (dtype === "object") return new ort.Tensor("string", values, shape);
  // JavaScript has no float16 numbers, so every element is 1.
  if (dtype === "float16") return new ort.Tensor(dtype, new Uint16Array(values.length).fill(0x3c00), shape);
  return new ort.Tensor(dtype, dtype.endsWith("int64") ? values.map(BigInt) : values, shape);
}

async function attempt({ model, feeds }) {
  let stage = "load";
  let session;
  try {
    session = await ort.InferenceSession.create(Buffer.from(model, "base64"), { logSeverityLevel: 4 });
    stage = "run";
    if (feeds) await session.run(Object.fromEntries(Object.entries(feeds).map(([name, each]) => [name, tensor(each)])));
    await session.release();
    return ["", ""];
  } catch (error) {
    // After a trap, the WebAssembly module cannot be trusted.
    if (error instanceof WebAssembly.RuntimeError) process.exit(1);
    await session?.release();
    return [stage, String(error)];
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  answer(JSON.stringify(await attempt(JSON.parse(line))));
}
