{{- if not .Values.admission }}
{{- fail "This chart has values that the installed one lacked, and --reuse-values leaves them out. Use --reset-then-reuse-values." }}
{{- end }}
{{- if has (int .Values.webhook.port) (list 8080 8081) }}
{{- fail "The metrics and the dashboard have the ports 8080 and 8081. Choose another webhook.port." }}
{{- end }}
{{- if and .Values.webhook.caBundle (not .Values.webhook.url) }}
{{- fail "webhook.caBundle is only for an operator outside the cluster. Set webhook.url too, or leave it out." }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: schoolbell
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
  {{- /* AKS would otherwise rewrite namespaceSelector, and Helm 4 stops at the conflict. */}}
  {{- $annotations := dict "admissions.enforcer/disabled" "true" }}
  {{- if .Values.webhook.certManager.enabled }}
  {{- $_ := set $annotations "cert-manager.io/inject-ca-from" (print .Release.Namespace "/schoolbell-webhook") }}
  {{- end }}
  annotations: {{- mergeOverwrite $annotations .Values.webhook.annotations | toYaml | nindent 4 }}
webhooks:
  - name: seat.schoolbell.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    # A GPU pod that slipped through ungated would take a booked seat. No other pod comes here.
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 5
    clientConfig: &operator
      {{- if .Values.webhook.url }}
      url: {{ .Values.webhook.url | quote }}
      {{- with .Values.webhook.caBundle }}
      caBundle: {{ . | quote }}
      {{- end }}
      {{- else }}
      # The operator or cert-manager fills in caBundle.
      service: {name: schoolbell-webhook, namespace: {{ .Release.Namespace | quote }}, path: /admit, port: 443}
      {{- end }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    namespaceSelector: {{- include "schoolbell.joined" . | nindent 6 }}
    matchConditions:
      - name: asks-for-a-gpu
        expression: {{ include "schoolbell.asksForGpu" "object" | quote }}
  # The Job controller makes a Job's pods, so the person behind them is known only here.
  - name: job.schoolbell.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 5
    clientConfig: *operator
    rules:
      - apiGroups: [batch]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [jobs]
    namespaceSelector: {{- include "schoolbell.joined" . | nindent 6 }}
    matchConditions:
      - name: asks-for-a-gpu
        expression: {{ include "schoolbell.asksForGpu" "object.spec.template" | quote }}
  {{- with include "schoolbell.ownerRules" (list . "CREATE") }}
  # It cannot tell which of these will ask for a GPU, so it does not hold them up when the operator is down.
  - name: owner.schoolbell.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig: *operator
    rules: {{- . | indent 6 }}
    namespaceSelector: {{- include "schoolbell.joined" $ | nindent 6 }}
  {{- end }}
