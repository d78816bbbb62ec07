// Written by `mockyard agentforce sandbox`. A run is refused if this class is edited.
public with sharing class MockyardSession {
    public class MockException extends Exception {}

    public class Destination {
        @InvocableVariable(required=true)
        public String mockyardUrl;
        @InvocableVariable(required=true)
        public String mockyardToken;
    }

    // Each attempt starts here, so that an org that cannot reach the mock is not taken for an agent that fails.
    @InvocableMethod(label='Mockyard: reach the session' callout=true)
    public static void reach(List<Destination> destinations) {
        for (Destination given : destinations) {
            send('GET', given.mockyardUrl, '/tools', given.mockyardToken, null);
        }
    }

    // Returns the action's outputs as JSON. A result that is no object fills the first output.
    public static String call(String tool, Object inputs, String firstOutput) {
        Map<String, Object> arguments = (Map<String, Object>) JSON.deserializeUntyped(JSON.serialize(inputs, true));
        String sessionUrl = (String) arguments.remove('mockyardUrl');
        String token = (String) arguments.remove('mockyardToken');
        String body = send('POST', sessionUrl, '/tools/' + tool, token, JSON.serialize(arguments));
        Map<String, Object> reply = (Map<String, Object>) JSON.deserializeUntyped(body);
        if (reply.get('error') != null) {
            throw new MockException((String) ((Map<String, Object>) reply.get('error')).get('message'));
        }
        Object result = reply.get('result');
        if (result instanceof Map<String, Object>) {
            return JSON.serialize(result);
        }
        return JSON.serialize(new Map<String, Object>{ firstOutput => result });
    }

    private static String send(String method, String sessionUrl, String path, String token, String body) {
        if (String.isBlank(sessionUrl) || String.isBlank(token)) {
            throw new MockException('This action is mocked, and works only under `mockyard run`.');
        }
        HttpRequest outgoing = new HttpRequest();
        outgoing.setMethod(method);
        outgoing.setEndpoint(sessionUrl + path);
        outgoing.setHeader('Authorization', 'Bearer ' + token);
        outgoing.setTimeout(60000);
        if (body != null) {
            outgoing.setHeader('Content-Type', 'application/json');
            outgoing.setBody(body);
        }
        HttpResponse incoming = new Http().send(outgoing);
        if (incoming.getStatusCode() != 200) {
            throw new MockException('Mockyard answered ' + incoming.getStatusCode() + ': ' + incoming.getBody());
        }
        return incoming.getBody();
    }
}
