//go:build stack

package main

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"path"
)

// This is as much of gRPC and protocol buffers as the plugin needs. Their libraries
// would be in drover's go.mod, and in every run of the linter.

// The wire types of a field.
const (
	wireVarint = 0
	wireBytes  = 2
)

// frameHeaderSize is a byte that says "not compressed", and the message's length.
const frameHeaderSize = 5

// message holds the string fields of a request, by number.
type message map[uint64]string

func serveGRPC(listener net.Listener, answer func(method string, request message) ([]byte, error)) error {
	const statusOK, statusInternal = "0", "13"
	server := &http.Server{Protocols: new(http.Protocols)}
	server.Protocols.SetUnencryptedHTTP2(true)
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/grpc")
		var reply []byte
		request, err := readMessage(r.Body)
		if err == nil {
			reply, err = answer(path.Base(r.URL.Path), request)
		}
		if err != nil {
			w.Header().Set("Grpc-Status", statusInternal)
			w.Header().Set("Grpc-Message", err.Error())
			return
		}
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", statusOK)
		header := binary.BigEndian.AppendUint32([]byte{0}, uint32(len(reply)))
		_, _ = w.Write(append(header, reply...))
	})
	return server.Serve(listener)
}

func readMessage(body io.Reader) (message, error) {
	errMalformed := errors.New("the request is malformed")
	data, err := io.ReadAll(body)
	if err != nil || len(data) < frameHeaderSize {
		return nil, errors.Join(errMalformed, err)
	}
	data = data[frameHeaderSize:]
	fields := message{}
	for len(data) > 0 {
		key, keySize := binary.Uvarint(data)
		value, valueSize := binary.Uvarint(data[max(0, keySize):])
		if keySize <= 0 || valueSize <= 0 {
			return nil, errMalformed
		}
		data = data[keySize+valueSize:]
		switch wireType := key & 7; {
		case wireType == wireBytes && value <= uint64(len(data)):
			fields[key>>3] = string(data[:value])
			data = data[value:]
		case wireType != wireVarint:
			return nil, errMalformed
		}
	}
	return fields, nil
}

func numberField(number, value uint64) []byte {
	key := binary.AppendUvarint(nil, number<<3|wireVarint)
	return binary.AppendUvarint(key, value)
}

// bytesField encodes a string or a nested message.
func bytesField(number uint64, value []byte) []byte {
	key := binary.AppendUvarint(nil, number<<3|wireBytes)
	return append(binary.AppendUvarint(key, uint64(len(value))), value...)
}
