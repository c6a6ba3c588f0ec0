import js from "@eslint/js";

// tsc checks the names.
export default [js.configs.recommended, { rules: { "no-undef": "off", eqeqeq: "error" } }];
