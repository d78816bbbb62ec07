// Written by `mockyard agentforce sandbox`. A run is refused if this class is edited.
public with sharing class {{class}} {
    public class Inputs {
        @InvocableVariable public String mockyardUrl;
        @InvocableVariable public String mockyardToken;
{{inputs}}    }

    public class Outputs {
        // Apex wants a variable here even if the action has no output.
        @InvocableVariable public Boolean mockyardUnused;
{{outputs}}    }

    @InvocableMethod(label='{{class}}' callout=true)
    public static List<Outputs> run(List<Inputs> calls) {
        List<Outputs> answers = new List<Outputs>();
        for (Inputs given : calls) {
            String answer = MockyardSession.call('{{tool}}', given, '{{first}}');
            answers.add((Outputs) JSON.deserialize(answer, Outputs.class));
        }
        return answers;
    }
}
