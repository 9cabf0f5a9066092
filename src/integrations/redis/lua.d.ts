/** The build inlines a Lua file as its text. */
declare module '*.lua' {
  const text: string;
  export default text;
}
