// workerd compiles an imported wasm file when the worker is deployed.
declare module "*.wasm" {
  const module: WebAssembly.Module;
  export default module;
}
