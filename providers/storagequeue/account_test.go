package storagequeue

import (
	"strings"
	"testing"
)

func TestConnectionStringsAsPeopleHaveThem(t *testing.T) {
	const usual = "https://contoso.queue.core.windows.net contoso a2V5 "
	for text, want := range map[string]string{
		"DefaultEndpointsProtocol=https;AccountName=contoso;AccountKey=a2V5;EndpointSuffix=core.windows.net": usual,
		" accountkey = a2V5 ;\r\n ACCOUNTNAME=contoso;;\n":                                                   usual,
		`"AccountName=contoso;AccountKey=a2V5"` + "\n":                                                       usual,
		"AccountName=contoso;AccountKey=a2V5;AccountName=contoso":                                            usual,
		"AccountName=contoso;AccountKey=a2V5;EndpointSuffix=core.chinacloudapi.cn":                           "https://contoso.queue.core.chinacloudapi.cn contoso a2V5 ",
		"BlobEndpoint=https://b/;QueueEndpoint=https://q.example/;SharedAccessSignature=?sv=1&sig=a%2Bb%3D":  "https://q.example   sig=a%2Bb%3D&sv=1",
		"UseDevelopmentStorage=True;":                                                                        "http://127.0.0.1:10001/devstoreaccount1 devstoreaccount1 Eby8vdM0",
	} {
		a, err := parseConnectionString(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if got := strings.Join([]string{a.endpoint.String(), a.name, a.key, a.sas.Encode()}, " "); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
