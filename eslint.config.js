import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["target/", "**/dist/", "**/.venv/", "**/.plurai/"]),
  js.configs.recommended,
  { files: ["**/*.{ts,tsx,mts,cts}"], extends: [typescript.configs.strict] },
  { languageOptions: { globals: globals.node } },
);
