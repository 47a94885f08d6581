// Run from the repository's root, so that it covers the scripts of the program's pages too.

import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { ignores: ["src/**"], languageOptions: { globals: globals.node } },
  { files: ["src/**"], languageOptions: { globals: globals.browser, sourceType: "script" } },
  {
    files: ["src/admin/dashboard/**"],
    languageOptions: { globals: { Chart: "readonly" }, sourceType: "module" },
  },
];
