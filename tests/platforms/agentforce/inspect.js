// Prints, as JSON, the components of the SFDX package in the working directory, and the syntax errors in its Apex.
import { readFileSync } from "node:fs";
import { ApexErrorListener, ApexParserFactory } from "@apexdevtools/apex-parser";
import { ComponentSet, MetadataConverter } from "@salesforce/source-deploy-retrieve";

const folders = JSON.parse(readFileSync("sfdx-project.json", "utf8")).packageDirectories.map(({ path }) => path);
const set = ComponentSet.fromSource(folders);
const components = set.getSourceComponents().toArray();
await new MetadataConverter().convert(components, "metadata", { type: "zip" });

const errors = [];
for (const { content } of components.filter(({ type }) => type.name === "ApexClass")) {
  class Listener extends ApexErrorListener {
    apexSyntaxError(line, column, message) {
      errors.push(`${content}:${line}:${column}: ${message}`);
    }
  }
  ApexParserFactory.createLexerAndParser(readFileSync(content, "utf8"), new Listener()).parser.compilationUnit();
}

console.log(JSON.stringify({ components: components.map(({ type, fullName }) => `${type.name}:${fullName}`), errors }));
